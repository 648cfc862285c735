"""Finding plugins by entry point, loading only those that are needed, and checking their output."""
