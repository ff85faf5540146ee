"""Moved to leafscope.geo.boundaries."""

from leafscope.geo.boundaries import Plot, read_plots

__all__ = ["Plot", "read_plots"]
