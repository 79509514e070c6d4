"""Loaders of the public datasets, a module each."""
