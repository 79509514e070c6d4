name: "hp_gcn{size}_{data}"
matrix:
  size:
    "":
      extends: zoo/_hp_gcn
      description: The hand pyramid GCN, as four small networks with fused logits. No teacher. Either hand.
    _lite:
      extends: zoo/_hp_gcn_lite
      description: The hand pyramid GCN, as one small network. No teacher. Either hand.
  data:
    shrec28: {}
    dhg14: {data: {dataset: dhg, classes: 14}}
    dhg28: {data: {dataset: dhg, classes: 28}}
