extends: finetune/_base
description: Fine-tuned on its owner's clips.
steps: [500, 1200]
# No mirroring and only small rotations, so that "left" never becomes "right" nor "tilted" "level".
augmentation:
  rotation: 10
  scale: 0.1
  crop: 0.2
  hold: 0.2
  warp: 0.9
  noise: 0.002
  hand_rotation: 10
  path_scale: 0.2
  proportions: 0.1
  drift: 0.005
  frame_step: 2
  lone_hand: 0.15
training:
  epochs: 50
  batch_size: 32
  learning_rate: 0.006
  weight_decay: 0.1
  warmup_epochs: 5
  label_smoothing: 0.1
  mixup: 0.4
