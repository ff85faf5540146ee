"""What a network is taught: which cell learns which label, and the losses."""
