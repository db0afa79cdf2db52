"""Facts about Python source, read with `ast`. Nothing here runs the code."""
