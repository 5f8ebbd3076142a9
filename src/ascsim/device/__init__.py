"""Memory, streams and launches, over the native engine."""
