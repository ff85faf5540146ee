"""One module for each label format, which reads and writes it."""
