extends: zoo/_streaming
description: Four streaming networks, trained on SHREC'22's training set alone. It reports each gesture as it ends.
data: {dataset: shrec22, train: train, score: test}
model:
  arguments: {dilations: [1, 2, 4, 8, 16, 16], dropout: [0.1, 0.2]}
  streams: [joint, joint2, joint3, joint4]
  score_power: 1.5
augmentation: {path_scale: 0.6, proportions: 0.12, sway: 0.02, tremor: 0.04, noise: 0.0003}
synthesis:
  exact_spans: true
  undirected_labels: [circle]
  speed: [0.6, 1.4]
  speed_variation: 0.4
  context_steps: 120
  gap_probability: 0.3
  non_gesture_weight: 0
  absence_probability: 0
  dropout_rate: 0.01
  false_event_weight: 0.45
training: {epochs: 24, passes: 4, learning_rate: 0.003}
