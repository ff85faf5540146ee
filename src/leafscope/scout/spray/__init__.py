"""Which nozzles to open."""
