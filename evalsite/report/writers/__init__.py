"""One module per format, each with `write(board) -> bytes`."""
