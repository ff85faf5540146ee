"""Building blocks, one module per idea."""
