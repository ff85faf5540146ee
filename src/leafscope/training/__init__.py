"""From a dataset to a checked model file."""
