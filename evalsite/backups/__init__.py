"""Backups: a folder with a SQLite copy of the database, the stored files and the secret key."""
