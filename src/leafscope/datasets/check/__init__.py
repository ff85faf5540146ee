"""`dataset check`: its findings, figures and report."""
