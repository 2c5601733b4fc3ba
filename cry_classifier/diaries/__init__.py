"""Crying by child, day and clock hour: from a study's results to tables and a report."""
