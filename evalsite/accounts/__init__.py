"""Signing in, by one-time link or by a password that users set themselves."""
