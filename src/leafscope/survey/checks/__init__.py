"""Correcting the model's counts with a person's own."""
