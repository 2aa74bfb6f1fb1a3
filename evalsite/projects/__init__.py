"""Projects, their members, uploads and stored datasets."""
