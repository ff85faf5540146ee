"""`leafscope demo`."""
