"""The commands that make, score and compare models."""
