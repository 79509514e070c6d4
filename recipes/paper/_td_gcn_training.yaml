# TD-GCN's published configuration: raw coordinates, zero-padded clips, each axis stretched by up to 1% about
# the origin.
model: {framing: pad, standardize: false}
augmentation: {rotation: 0, scale: 0, origin_scale: 0.01, crop: 0, warp: 0, noise: 0}
initialization: fan_out
training:
  epochs: 150
  passes: 5
  batch_size: 32
  optimizer: sgd
  learning_rate: 0.1
  weight_decay: 0.0001
  warmup_epochs: 20
  drops: [90, 130]
