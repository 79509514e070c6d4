title: HG-GCN, table 4. SHREC'17.
note: >-
  The figures are from the paper's text. The table's other rows quote other papers. The STDA-GCN paper quotes 88.3 for
  28 classes.
rows:
  - {label: "HG-GCN, 14 classes", recipe: paper/hg_gcn_shrec14, published: 92.8}
  - {label: "HG-GCN, 28 classes", recipe: paper/hg_gcn_shrec28, published: 86.3}
