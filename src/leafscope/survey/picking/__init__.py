"""When to pick each plot, and how much it will give."""
