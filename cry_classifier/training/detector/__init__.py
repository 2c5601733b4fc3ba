"""Training a cry detector on mixed scenes."""
