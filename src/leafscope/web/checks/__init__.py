"""Spot checks of a survey."""
