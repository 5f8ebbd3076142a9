"""The architecture of the Atlas A2 and A3 chips."""
