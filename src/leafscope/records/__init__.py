"""The SQLite store and events."""
