"""The page of `cry review`: a server on loopback, and the files in static/ that it serves."""
