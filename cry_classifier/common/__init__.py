"""What every layer uses: errors, units, files, progress and parallel work."""
