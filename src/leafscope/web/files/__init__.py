"""The files that the page may read, receive and serve."""
