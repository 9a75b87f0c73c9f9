"""Files and frames in, typed rows out."""
