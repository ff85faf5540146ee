"""The Scout tab."""
