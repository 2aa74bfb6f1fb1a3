"""One decoding loop for every model, and the searches that it runs."""
