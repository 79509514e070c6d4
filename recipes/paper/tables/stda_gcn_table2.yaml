title: STDA-GCN, table 2. Ablation of the joint stream, on SHREC'17.
rows:
  - {label: "Baseline, 14 classes", recipe: paper/stda_gcn_shrec14_joint_baseline, published: 96.31}
  - {label: "Without SLCAM, 14 classes", recipe: paper/stda_gcn_shrec14_joint_no_slcam, published: 96.43}
  - {label: "STDA-GCN, 14 classes", recipe: paper/stda_gcn_shrec14_joint, published: 96.67}
  - {label: "Baseline, 28 classes", recipe: paper/stda_gcn_shrec28_joint_baseline, published: 93.69}
  - {label: "Without SLCAM, 28 classes", recipe: paper/stda_gcn_shrec28_joint_no_slcam, published: 94.07}
  - {label: "STDA-GCN, 28 classes", recipe: paper/stda_gcn_shrec28_joint, published: 94.40}
