# The settings that the zoo's recipes share. The 14-class presets sum the pairs of these 28 classes.
model: {standardize: true}
data: {dataset: shrec17, classes: 28, train: train, score: test}
augmentation:
  rotation: 15
  scale: 0.15
  crop: 0.12
  hold: 0.1
  warp: 0.6
  noise: 0.002
  hand_rotation: 15
  path_scale: 0.3
  proportions: 0.15
  drift: 0.005
  frame_step: 2
  mirror: 0.5
training: {optimizer: adamw, batch_size: 32, label_smoothing: 0.1}
half: true
