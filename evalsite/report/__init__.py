"""The leaderboard as a value, and its writers. No Django."""
