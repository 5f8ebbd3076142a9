"""The high-level vector API. Each function is ordinary instructions on the calling core, in the caller's scratch."""
