extends: finetune/_base
description: Fine-tuned on its owner's clips.
steps: [400, 2000]
data: {live: true}
model: {score_power: 1.5}
# No mirroring, so that "left" never becomes "right".
augmentation:
  rotation: 25
  scale: 0.12
  crop: 0
  warp: 0
  noise: 0.001
  hand_rotation: 25
  path_scale: 0.5
  proportions: 0.15
  sway: 0.03
  tremor: 0.1
  flatten: 0.6
  frame_step: 2
  lone_hand: 0.15
synthesis:
  step_count: 112
  non_gesture_weight: 0.3
  min_progress: 0.3
  delay_penalty: 0
  false_event_weight: 0.5
  return_probability: 0.2
  approach_probability: 0.3
  dropout_rate: 0.02
training:
  epochs: 10
  passes: 4
  batch_size: 8
  optimizer: muon
  learning_rate: 0.0008
  weight_decay: 0
  clip_norm: 1
  warmup_epochs: 0.5
