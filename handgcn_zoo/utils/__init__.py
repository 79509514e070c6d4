"""Errors, files, archives, documents and optional imports. Nothing here depends on hands."""
