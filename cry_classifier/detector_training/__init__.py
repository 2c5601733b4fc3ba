"""The recipe that trains the cry detector."""
