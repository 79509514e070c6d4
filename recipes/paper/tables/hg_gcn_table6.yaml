title: HG-GCN, table 6. Its three additions, on SHREC'17 with 14 classes.
note: >-
  The figures are from the paper's text, to one decimal. It gives the baseline as nearly 89.0, the edges as 0.33 above
  that, and the next two rows as 0.23 and nearly 1.00 above the edges.
rows:
  - {label: "Baseline", recipe: paper/hg_gcn_shrec14_baseline, published: 89.0}
  - {label: "Added edges", recipe: paper/hg_gcn_shrec14_edges, published: 89.3}
  - {label: "Edges and relative coordinates", recipe: paper/hg_gcn_shrec14_edges_relative, published: 89.6}
  - {label: "Edges and coordinate conversion", recipe: paper/hg_gcn_shrec14_edges_conversion, published: 90.3}
  - {label: "All three", recipe: paper/hg_gcn_shrec14, published: 92.8}
