"""Scores to the review page."""
