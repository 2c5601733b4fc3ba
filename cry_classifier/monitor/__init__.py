"""A live monitor: its sources of sound, its loop, and where its events go."""
