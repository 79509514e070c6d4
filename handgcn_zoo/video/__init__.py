"""Cameras and video files: capture, hand tracking, recording clips, and the overlay."""
