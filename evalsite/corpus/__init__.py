"""Dialogues, examples and the readers of their files. No Django."""
