"""Each module holds one tab's pages, and its part of the API."""
