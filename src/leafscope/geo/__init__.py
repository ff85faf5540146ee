"""Places on the earth, and the boundaries of plots."""
