"""Directions as unit vectors, which have no trouble at the poles or at 0 hours."""

import numpy as np

_OBLIQUITY = np.radians(84381.406 / 3600)  # at J2000


def directions(longitude_deg: np.ndarray, latitude_deg: np.ndarray) -> np.ndarray:
    """(..., 3), and NaN for an unknown position."""
    longitude, latitude = np.radians(longitude_deg), np.radians(latitude_deg)
    return np.stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)], -1
    )


def separation_deg(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(np.clip(np.einsum("...i,...i", first, second), -1, 1)))


def ecliptic_to_equatorial(longitude_deg: float, latitude_deg: float) -> tuple[float, float]:
    x, y, z = directions(np.asarray(longitude_deg), np.asarray(latitude_deg))
    cos, sin = np.cos(_OBLIQUITY), np.sin(_OBLIQUITY)
    y, z = y * cos - z * sin, y * sin + z * cos
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))
