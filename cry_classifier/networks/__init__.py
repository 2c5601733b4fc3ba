"""The torch networks, one family to a file."""
