"""A survey's tables, maps and report."""
