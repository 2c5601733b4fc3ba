"""From a source of recordings to features: download, clean, augment, extract."""
