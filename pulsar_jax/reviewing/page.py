"""Puts the entries, the style and the scripts into one HTML file."""

import base64
import hashlib
import json
import math
import os
import string
import urllib.parse
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import numpy as np

from pulsar_jax.reviewing.entries import Entry
from pulsar_jax.reviewing.label_keys import as_bytes, digest
from pulsar_jax.reviewing.overview import overview_of
from pulsar_jax.reviewing.plots import CURVE_STEPS, SHADES
from pulsar_jax.tables.cells import csv_line, path_as_text
from pulsar_jax.tables.scores import Scores

_SIGNATURE = b'<meta name="generator" content="pulsar-jax review">'
# They share one scope, and each uses only those before it.
_SCRIPTS = ("data", "labels", "canvas", "plots", "candidate", "overview", "list", "filters", "main")
_UNSHOWN_LISTED = 200


def is_page(path: str) -> bool:
    with open(path, "rb") as file:
        return _SIGNATURE in file.read(256)


def render_page(
    entries: Sequence[Entry], scores: Scores, files: Sequence[str], pick: str, unshown: Mapping[str, str]
) -> str:
    """`unshown` gives the reason for each candidate that could not be considered."""
    listed = list(unshown)[:_UNSHOWN_LISTED]
    data = {
        "files": list(map(printable, files)),
        "survey": _survey_key(scores),
        "pick": pick,
        "total": len(scores),
        "unshown": {
            "count": len(unshown),
            "first": [printable(f"{path}: {unshown[path]}") for path in listed],
        },
        "overview": overview_of(scores, entries),
        "encoding": {"shades": SHADES, "curve_steps": CURVE_STEPS},
        "candidates": list(map(_described, entries)),
    }
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return string.Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a "<", no name can end the element that holds the data.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
    )


def printable(text: str) -> str:
    """Spells out line breaks, changes of direction and bytes that are not UTF-8."""
    text = as_bytes(text).decode(errors="backslashreplace")
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _described(entry: Entry) -> dict[str, Any]:
    fields = {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in vars(entry).items()
    }
    return fields | {
        "key": entry.key,
        "loose_key": entry.loose_key,
        "path": printable(entry.path),
        # Percent-encoded, so that the export gives back the very bytes of the name.
        "cell": urllib.parse.quote(as_bytes(csv_line([path_as_text(entry.path)]).removesuffix("\n"))),
        "known": entry.known and vars(entry.known),
    }


def _survey_key(scores: Scores) -> str:
    """The same for the same candidates, whatever their order and scores."""
    periods = np.sort(scores.period_ms[np.isfinite(scores.period_ms)])
    if periods.size:
        return digest(periods.tobytes())
    return digest(as_bytes("\0".join([os.getcwd(), *sorted(scores.path)])))


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")
