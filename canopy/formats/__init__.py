"""One module per file format, each giving the same blocks of points."""
