"""Durable jobs, and the Celery workers that run them."""
