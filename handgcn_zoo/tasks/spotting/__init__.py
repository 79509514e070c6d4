"""Events in an unsegmented stream."""
