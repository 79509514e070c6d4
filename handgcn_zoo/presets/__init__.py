"""Preset folders: their manifest, the official ones, model cards and downloads."""
