"""Paths to blocks of views."""
