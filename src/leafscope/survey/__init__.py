"""Shoots per square metre by plot, from drone photos."""
