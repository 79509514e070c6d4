title: HG-GCN, table 3. DHG-14/28.
note: >-
  The figures are from the paper's text. The table's other rows quote other papers.
rows:
  - {label: "HG-GCN, 14 classes", recipe: paper/hg_gcn_dhg14, published: 89.2}
  - {label: "HG-GCN, 28 classes", recipe: paper/hg_gcn_dhg28, published: 85.3}
