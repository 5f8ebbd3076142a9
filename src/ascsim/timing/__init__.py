"""From the engine's replay of a launch to its predicted times, its profile and advice."""
