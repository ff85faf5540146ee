"""What a walk writes: its report, tables and maps."""
