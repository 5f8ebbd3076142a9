"""Where a value came from, and dumps of what a line reads and writes."""
