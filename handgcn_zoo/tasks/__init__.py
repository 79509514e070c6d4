"""What a network is trained to do: classify clips, or spot gestures in a stream."""
