"""The Models tab, and the models that the other tabs use."""
