"""Puts the page's data, its style and its scripts into one HTML file."""

import base64
import hashlib
import json
import os
import string
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import numpy as np

from pulsar_jax.model.explanation import HOW_TO_READ, PART_TITLES
from pulsar_jax.reviewing.given_labels import DISPUTED_NOTE
from pulsar_jax.reviewing.label_keys import digest
from pulsar_jax.reviewing.plots import CURVE_STEPS, SHADES
from pulsar_jax.reviewing.subjects import percent_encoded
from pulsar_jax.runtime.text import as_bytes, printable
from pulsar_jax.tables.labels import KIND_OF_NUMBER, KIND_OF_WORD, LABEL_COLUMNS
from pulsar_jax.tables.scores import Scores

_SIGNATURE = b'<meta name="generator" content="pulsar-jax review">'
_STYLES = ("base", "sidebar", "candidate", "narrow")
# They share one scope, and each uses only those before it.
_SCRIPTS = (
    *("data", "csv", "opinions", "stored", "labels", "label_files", "canvas", "plots", "candidate"),
    *("saving", "overview", "list", "filters", "position", "team", "summary", "main", "controls"),
)
_UNREAD_LISTED = 200


def is_page(path: str) -> bool:
    with open(path, "rb") as file:
        return _SIGNATURE in file.read(256)


def describe_survey(scores: Scores, files: Sequence[str], unread: Mapping[str, str]) -> dict[str, Any]:
    """`unread` gives the cause for each candidate that was not scored, or could not be read now."""
    listed = list(unread)[:_UNREAD_LISTED]
    return {
        "files": list(map(printable, files)),
        "directory": percent_encoded(os.getcwd()),
        "survey": _survey_key(scores),
        # Changes when the survey moves, or is named from another directory.
        "spelling": digest(as_bytes(scores.path[0])),
        "total": len(scores),
        "has_periods": bool(np.isfinite(scores.period_ms).any()),
        "unread": {"count": len(unread), "first": [printable(f"{path}: {unread[path]}") for path in listed]},
    }


def render_page(data: Mapping[str, Any]) -> str:
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    as_json = json.dumps({**data, **_conventions()}, separators=(",", ":"), allow_nan=False)
    return string.Template(_asset("page.html")).substitute(
        style="\n".join(_asset(f"{name}.css") for name in _STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a "<", no name can end the element that holds the data.
        data=as_json.replace("<", r"\u003c"),
    )


def _conventions() -> dict[str, Any]:
    """What the scripts must do just as the rest of the package does."""
    return {
        "encoding": {"shades": SHADES, "curve_steps": CURVE_STEPS},
        "label_files": {
            "columns": dict(LABEL_COLUMNS),
            "kinds": [*KIND_OF_WORD.items(), *KIND_OF_NUMBER.items()],
            "disputed_note": DISPUTED_NOTE,
        },
        "explanation": {"titles": dict(PART_TITLES), "how_to_read": HOW_TO_READ},
    }


def _survey_key(scores: Scores) -> str:
    """The same for the same candidates, whatever their order and scores."""
    periods = np.sort(scores.period_ms[np.isfinite(scores.period_ms)])
    if periods.size:
        return digest(periods.tobytes())
    return digest(as_bytes("\0".join([os.getcwd(), *sorted(scores.path)])))


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")
