"""Text to per-example statistics, and statistics to a score. No Django."""
