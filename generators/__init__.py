"""Examples in, responses out: baselines, checkpoints and training. No Django."""
