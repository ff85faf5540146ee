"""Where a photo lies on the ground, and where the plots lie."""
