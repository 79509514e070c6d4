title: STDA-GCN, table 1. TD-GCN, its baseline, on DHG-14/28.
note: >-
  Table 4 gives the joint baseline at 14 classes as 89.29. The three-stream figures are those that table 7 quotes for
  TD-GCN.
rows:
  - {label: "Joints, 14 classes", recipe: paper/td_gcn_dhg14_joint, published: 90}
  - {label: "Motion, 14 classes", recipe: paper/td_gcn_dhg14_motion, published: 89.29}
  - label: "Three streams, 14 classes"
    recipe: paper/td_gcn_dhg14
    published: 93.9
    fuses: [paper/td_gcn_dhg14_joint, paper/td_gcn_dhg14_bone, paper/td_gcn_dhg14_motion]
  - {label: "Joints, 28 classes", recipe: paper/td_gcn_dhg28_joint, published: 88.57}
  - {label: "Motion, 28 classes", recipe: paper/td_gcn_dhg28_motion, published: 88.57}
  - label: "Three streams, 28 classes"
    recipe: paper/td_gcn_dhg28
    published: 91.4
    fuses: [paper/td_gcn_dhg28_joint, paper/td_gcn_dhg28_bone, paper/td_gcn_dhg28_motion]
