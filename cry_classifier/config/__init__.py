"""YAML configs: what they may hold, and how they are read."""
