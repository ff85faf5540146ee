"""Totals and reports by hour and by shift, from the store."""
