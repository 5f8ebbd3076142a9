"""Scripts that commands run in a child process. A script's neighbours hide modules of the same name."""
