"""From frames to leaves, each counted once."""
