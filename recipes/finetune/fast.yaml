# For TD-GCN and STDA-GCN on a CPU: one member, half the frames, a fixed number of small batches, and no report.
extends: finetune/default
description: One member, fine-tuned briefly on its owner's clips.
model: {streams: [joint], frames: 16}
data: {holdout: 0}
steps: [120, 120]
training: {epochs: 10, batch_size: 16, learning_rate: 0.002, warmup_epochs: 1, mixup: 0}
