"""A study's recordings: whose they are, when they began, and what was found in them."""
