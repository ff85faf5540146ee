"""The plots' history, and the picking plan."""
