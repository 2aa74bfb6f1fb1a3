"""Talking to two variants side by side."""
