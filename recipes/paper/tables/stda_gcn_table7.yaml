title: STDA-GCN, table 7. Three streams, on DHG-14/28.
note: >-
  The table's other rows quote other papers.
rows:
  - {label: "STDA-GCN, 14 classes", recipe: paper/stda_gcn_dhg14, published: 94.2}
  - {label: "STDA-GCN, 28 classes", recipe: paper/stda_gcn_dhg28, published: 92.1}
