extends: zoo/_base
model:
  architecture: hp_gcn
  arguments: {widths: [48, 128], blocks: [1, 2], dropout: [0.2, 0.2, 0.5]}
  frames: 32
  # Several small pyramids, each trained on its own, are more accurate than one wide one.
  streams: [joint, joint2, joint3, joint4]
training: {epochs: 40, learning_rate: 0.005, weight_decay: 0.3, warmup_epochs: 4}
