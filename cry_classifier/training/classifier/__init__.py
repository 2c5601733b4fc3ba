"""Training a classifier on prepared data."""
