"""Tarballs and compressed candidates, which must be unpacked before they can be read."""

import re

UNPACK_IT = "this is a tarball or a compressed file: unpack it first"
_NAME = re.compile(
    r"\.(tar|tgz|tbz2?|txz|zip|(tar|pfd|ar2?|sf|rf|fits|npz)\.(gz|bz2|xz|zst)|phcx\.(bz2|xz|zst))$",
    re.IGNORECASE,
)


def is_packed(path: str) -> bool:
    return bool(_NAME.search(path))
