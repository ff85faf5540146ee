"""Labelled photos: reading, checking, splitting and converting them."""
