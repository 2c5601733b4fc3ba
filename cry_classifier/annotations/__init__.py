"""Labelled intervals, their file formats, and how well two sets of them agree."""
