"""A fitted model: its file's schema, writing and opening it, and scoring new sound with it."""
