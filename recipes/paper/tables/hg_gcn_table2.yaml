title: HG-GCN, table 2. Coordinate systems, none relative, on SHREC'17.
note: >-
  The figures are from the paper's text, which gives the two pairs as gains of 3.78 and 2.90, and no figure for all
  four. It names no class count. We take 14, since the pairs exceed the full network's 86.3 at 28 classes.
rows:
  - {label: "World", recipe: paper/hg_gcn_shrec14_world, published: 84.98}
  - {label: "Spherical", recipe: paper/hg_gcn_shrec14_spherical, published: 72.64}
  - {label: "Image", recipe: paper/hg_gcn_shrec14_image, published: 86.43}
  - {label: "Polar", recipe: paper/hg_gcn_shrec14_polar, published: 81.20}
  - {label: "World and spherical", recipe: paper/hg_gcn_shrec14_world_spherical, published: 88.76}
  - {label: "Image and polar", recipe: paper/hg_gcn_shrec14_image_polar, published: 89.33}
  - {label: "All four", recipe: paper/hg_gcn_shrec14_all_systems}
