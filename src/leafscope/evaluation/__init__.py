"""Scores, curves and calibration."""
