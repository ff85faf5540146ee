"""The Try photos tab."""
