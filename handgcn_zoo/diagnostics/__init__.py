"""Measuring a model's speed, and checking a device against the CPU."""
