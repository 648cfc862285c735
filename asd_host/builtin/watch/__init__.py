"""Scoring without end: a folder that grows (``folder``), or a live stream (``live``).

Both report that they are alive, that their source is lost, and that their model was replaced.
"""
