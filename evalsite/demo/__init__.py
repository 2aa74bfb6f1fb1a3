"""The demo project: synthetic dialogues, the baselines, a small model and an open study."""
