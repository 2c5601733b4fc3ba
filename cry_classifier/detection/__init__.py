"""From audio to cry events. Nothing here needs torch."""
