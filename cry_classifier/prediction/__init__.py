"""From audio to a class. Nothing here needs torch."""
