"""Scripts that run as jobs. They lie apart, since a script's neighbours hide modules of the same name."""
