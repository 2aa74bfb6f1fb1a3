"""Checkpoints, variants, their runs and their scores."""
