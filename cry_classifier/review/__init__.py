"""Checking detections by ear: a sampled audit and its figures, corrections and labels."""
