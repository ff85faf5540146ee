"""`leafscope survey`."""
