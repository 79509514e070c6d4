title: STDA-GCN, table 6. Three streams, on SHREC'17.
note: >-
  The table's other rows quote other papers.
rows:
  - {label: "STDA-GCN, 14 classes", recipe: paper/stda_gcn_shrec14, published: 97.14}
  - {label: "STDA-GCN, 28 classes", recipe: paper/stda_gcn_shrec28, published: 95.84}
