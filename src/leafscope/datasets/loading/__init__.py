"""Finding a dataset's photos and labels on disk, and pairing them."""
