"""Evalsite: significance-tested leaderboards for dialogue response generators."""
