"""Boards share one memory with the pages of studies."""

from evalsite.report.memory import forget_everything, remembered

__all__ = ["forget_everything", "remembered"]
