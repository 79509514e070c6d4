# The HP-GCN presets' settings. Training takes four times as long as the plain recipe.
model:
  arguments: {changes: true, channel_dropout: 0.3, dropout: [0, 0.2, 0.5]}
training: {epochs: 80, warmup_epochs: 8, sharpness: 0.5}
