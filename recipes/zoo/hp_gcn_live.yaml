extends: zoo/_streaming
description: >-
  The streaming network for ordinary cameras, with either hand. It learned what is no gesture from the gaps in recorded
  streams, the hand's way back, and sign language.
data: {dataset: live, train: train, score: test}
model:
  arguments: {dilations: [1, 2, 4, 8, 16, 16]}
augmentation: {tremor: 0.12, flatten: 0.6, frame_step: 2, mirror: 0.5}
synthesis:
  step_count: 200
  source_weights: {"SHREC'17": 3, "SHREC'22": 2, NVGesture: 4, Webcam streams: 1.2, DGS-30: 1, SFINGE 3D: 1}
  non_gesture_weight: 1.8
  gesture_weight: 3
  approach_probability: 0.6
  false_event_weight: 0.8
  delay_penalty: 0.06
  builtin_labels: true
  labels: [grab, tap, expand, pinch, rotation_cw, rotation_ccw, swipe_right, swipe_left, swipe_up, swipe_down, swipe_x,
    swipe_plus, swipe_v, shake, none, thumb_up, ok, one, two, three, four, circle_cw, circle_ccw]
training: {epochs: 36, batch_size: 10, learning_rate: 0.003}
