name: "hp_gcn{size}_sam_shrec28"
matrix:
  size:
    "":
      extends: [zoo/_hp_gcn, zoo/_hp_gcn_sam]
      description: The hand pyramid GCN, as four small sharpness-aware networks with fused logits. No teacher. Either hand.
    _lite:
      extends: [zoo/_hp_gcn_lite, zoo/_hp_gcn_sam]
      description: The hand pyramid GCN, as one small sharpness-aware network. No teacher. Either hand.
