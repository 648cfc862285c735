"""A fitted model: its file, and scoring new sound with it."""
