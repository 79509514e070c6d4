# STDA-GCN's section 4.3. It names no rate for Adam; 0.001 and no warm-up are our reading.
model: {frames: 180}
training: {epochs: 100, optimizer: adam, learning_rate: 0.001, warmup_epochs: 0, drops: [30, 70]}
