"""Frames in, from files and cameras; objects followed between them; annotated video out."""
