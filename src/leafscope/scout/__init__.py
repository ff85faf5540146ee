"""Diseased leaves in photos and video."""
