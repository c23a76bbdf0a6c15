"""Losses, jitted steps, and the one loop that runs them."""
