"""The built-in architectures: shared encoders, one decoder, and their checkpoints."""
