"""Finding, decoding and cutting audio."""
