"""Rows and labels to metrics."""
