"""Recipes, training, fine-tuning and cross-validation. Only `recipes` can be imported without a backend."""
