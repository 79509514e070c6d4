# The HG-GCN paper gives only the 120 epochs. The frames follow from its speed figures; the rest is our reading.
model: {frames: 60, framing: resample, standardize: false}
augmentation: {rotation: 0, scale: 0.2, crop: 0, warp: 0.4, noise: 0.002}
training: {epochs: 120, batch_size: 32, optimizer: sgd, learning_rate: 0.1, weight_decay: 0.0001, drops: [60, 90]}
