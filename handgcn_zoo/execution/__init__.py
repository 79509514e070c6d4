"""How each backend runs a step. This is the only package that asks which backend is in use."""
