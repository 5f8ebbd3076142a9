"""An operator's C++ host code: built, loaded, and called with contexts."""
