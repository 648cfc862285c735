"""Scoring without end: a folder that grows, or a live stream."""
