"""Leaderboards and the examples behind them."""
