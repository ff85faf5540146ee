"""Keeping copies of a photo, and shots of one scene, on one side of a split."""
