"""Labelling projects: photos, their boxes, and what to ask about next."""
