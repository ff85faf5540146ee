"""From frames to verdicts, and the times when there can be none."""
