title: HG-GCN, table 1. The number of layers, on SHREC'17.
note: >-
  Our copy of the paper lacks this table's cells, and its text says only that 8 layers are best. The depths 6 to 10
  and both class counts are our choice.
rows:
  - {label: "6 layers, 14 classes", recipe: paper/hg_gcn_shrec14_depth6}
  - {label: "7 layers, 14 classes", recipe: paper/hg_gcn_shrec14_depth7}
  - {label: "8 layers, 14 classes", recipe: paper/hg_gcn_shrec14_depth8}
  - {label: "9 layers, 14 classes", recipe: paper/hg_gcn_shrec14_depth9}
  - {label: "10 layers, 14 classes", recipe: paper/hg_gcn_shrec14_depth10}
  - {label: "6 layers, 28 classes", recipe: paper/hg_gcn_shrec28_depth6}
  - {label: "7 layers, 28 classes", recipe: paper/hg_gcn_shrec28_depth7}
  - {label: "8 layers, 28 classes", recipe: paper/hg_gcn_shrec28_depth8}
  - {label: "9 layers, 28 classes", recipe: paper/hg_gcn_shrec28_depth9}
  - {label: "10 layers, 28 classes", recipe: paper/hg_gcn_shrec28_depth10}
