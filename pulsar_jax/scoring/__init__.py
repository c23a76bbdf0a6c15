"""Paths to rows of scores, as a stream."""
