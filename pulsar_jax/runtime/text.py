"""Users' text, such as a file's name, on its way to a page or a terminal."""

from pulsar_jax.runtime.files import TEXT


def as_bytes(text: str) -> bytes:
    """As a scores file holds it, whatever the locale."""
    return text.encode(TEXT["encoding"], TEXT["errors"])


def printable(text: str) -> str:
    """Spells out line breaks, changes of direction and bytes that are not UTF-8."""
    text = as_bytes(text).decode(errors="backslashreplace")
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
