"""From features to a model folder."""
