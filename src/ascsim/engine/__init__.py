"""The native engine, and the instructions that it leaves to Python."""
