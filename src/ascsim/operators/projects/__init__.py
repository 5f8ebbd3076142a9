"""An operator project in C++: its layout, and its kernel's build for each tiling key."""
