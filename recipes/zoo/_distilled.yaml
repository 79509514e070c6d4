# The papers' networks at 32 frames, with a cosine schedule and HP-GCN as the teacher. Sized for a GPU.
extends: zoo/_base
model:
  frames: 32
  arguments: {dropout: [0.15, 0.3]}
training:
  epochs: 30
  passes: 10
  batch_size: 128
  cpu_batch_size: 16
  learning_rate: 0.005
  weight_decay: 0.2
  warmup_epochs: 1
  mixup: 0.4
  precision: mixed_bfloat16
distillation: {teachers: [hp_gcn_plain_shrec28], share: 0.8}
