"""Checkpoints in the Hugging Face layout, causal or encoder-decoder."""
