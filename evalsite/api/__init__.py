"""The REST API. Every job loads models.py, so only that must stay light to import."""
