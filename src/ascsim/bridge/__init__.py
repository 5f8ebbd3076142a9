"""How compiled code calls Python."""
