"""Tests, intervals, ranks, agreement and power. No Django."""
