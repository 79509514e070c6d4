"""Constructing training streams from recordings and synthetic movements."""
