extends: finetune/streaming
keep: true
# Synthetic gestures, and the starting point's exemplars, substitute for the clips of the labels to keep.
synthesis:
  gesture_weight: 2
  non_gesture_weight: 0.4
  # A new label that is reported early in a movement would suppress a kept label's event.
  min_progress: 0.35
  false_event_weight: 1.5
  return_probability: 0
  absence_probability: 0.7
  approach_probability: 0.6
  motion_blur: 0.15
augmentation: {rotation: 15, hand_rotation: 15}
# Only the new labels' weights are trainable.
training: {learning_rate: 0.03}
