extends: zoo/_hp_gcn
model:
  streams: [joint]
