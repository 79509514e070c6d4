title: STDA-GCN, table 4. Ablation of the joint stream, on DHG-14/28.
rows:
  - {label: "Baseline, 14 classes", recipe: paper/stda_gcn_dhg14_joint_baseline, published: 89.29}
  - {label: "Without SLCAM, 14 classes", recipe: paper/stda_gcn_dhg14_joint_no_slcam, published: 90}
  - {label: "STDA-GCN, 14 classes", recipe: paper/stda_gcn_dhg14_joint, published: 90.71}
  - {label: "Baseline, 28 classes", recipe: paper/stda_gcn_dhg28_joint_baseline, published: 88.57}
  - {label: "Without SLCAM, 28 classes", recipe: paper/stda_gcn_dhg28_joint_no_slcam, published: 89.29}
  - {label: "STDA-GCN, 28 classes", recipe: paper/stda_gcn_dhg28_joint, published: 91.43}
