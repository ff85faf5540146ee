"""Planning a flight."""
