"""Training over a frozen backbone, whose features are computed once."""
