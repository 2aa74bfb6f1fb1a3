"""One trainer for the built-in architectures and for Hugging Face models."""
