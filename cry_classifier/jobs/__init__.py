"""What the commands do with files and live sound."""
