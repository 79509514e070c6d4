title: STDA-GCN, table 3. Ablation of the motion stream, on SHREC'17.
rows:
  - {label: "Baseline, 14 classes", recipe: paper/stda_gcn_shrec14_motion_baseline, published: 95.36}
  - {label: "Without SLCAM, 14 classes", recipe: paper/stda_gcn_shrec14_motion_no_slcam, published: 95.71}
  - {label: "STDA-GCN, 14 classes", recipe: paper/stda_gcn_shrec14_motion, published: 96.19}
  - {label: "Baseline, 28 classes", recipe: paper/stda_gcn_shrec28_motion_baseline, published: 91.19}
  - {label: "Without SLCAM, 28 classes", recipe: paper/stda_gcn_shrec28_motion_no_slcam, published: 92.14}
  - {label: "STDA-GCN, 28 classes", recipe: paper/stda_gcn_shrec28_motion, published: 92.38}
