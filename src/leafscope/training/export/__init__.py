"""From trained weights to a checked model file."""
