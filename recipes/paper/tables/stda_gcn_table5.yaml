title: STDA-GCN, table 5. Ablation of the motion stream, on DHG-14/28.
rows:
  - {label: "Baseline, 14 classes", recipe: paper/stda_gcn_dhg14_motion_baseline, published: 89.29}
  - {label: "Without SLCAM, 14 classes", recipe: paper/stda_gcn_dhg14_motion_no_slcam, published: 90.71}
  - {label: "STDA-GCN, 14 classes", recipe: paper/stda_gcn_dhg14_motion, published: 91.43}
  - {label: "Baseline, 28 classes", recipe: paper/stda_gcn_dhg28_motion_baseline, published: 88.57}
  - {label: "Without SLCAM, 28 classes", recipe: paper/stda_gcn_dhg28_motion_no_slcam, published: 89.29}
  - {label: "STDA-GCN, 28 classes", recipe: paper/stda_gcn_dhg28_motion, published: 90.71}
