"""What a kernel reaches, and what of that the device refuses. It runs libclang, in a process of its own."""
