"""One label for each clip."""
