"""Moved to leafscope.geo.geography."""

from leafscope.geo.geography import to_degrees, to_metres

__all__ = ["to_degrees", "to_metres"]
