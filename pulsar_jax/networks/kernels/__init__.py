"""Convolutions, computed in the way that is fastest on each device."""
