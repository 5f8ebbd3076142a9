"""Devices, their memory and streams, and the launches of this process."""
