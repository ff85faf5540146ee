"""The Belt tab."""
