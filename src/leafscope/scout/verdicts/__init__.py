"""From leaves to shares and verdicts."""
