"""Reads the HTRU pipeline's .phcx candidates: XML, often gzipped, with panels as hexadecimal bytes."""

import math
import re
import zlib
from typing import TYPE_CHECKING, BinaryIO, NoReturn

import numpy as np

from pulsar_jax.candidate import Candidate, check_panel_shape
from pulsar_jax.errors import CandidateError
from pulsar_jax.formats.position import known_position

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

EXTENSIONS = (".phcx", ".phcx.gz")
MAX_XML_BYTES = 2**22
_MAX_MARKUP = 100_000
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WBITS = 16 + zlib.MAX_WBITS
_ROOT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[?!].*?)?<phcf[\s>]", re.DOTALL)


def recognises(head: bytes) -> bool:
    if head.startswith(_GZIP_MAGIC):
        try:
            head = zlib.decompressobj(_GZIP_WBITS).decompress(head, len(head))
        except zlib.error:
            return False
    return _ROOT.match(head) is not None


def read(file: BinaryIO) -> Candidate:
    root = _parse(_xml_bytes(file))
    section = next((s for s in root.iter("Section") if "pdmp" in s.get("name", "").lower()), None)
    if section is None:
        raise CandidateError("there is no pdmp section, which holds the optimised fold")
    period_s = _number(section, "BestValues/TopoPeriod")
    if period_s is None or period_s <= 0:
        period_s = _number(section, "BestValues/BaryPeriod")
    if period_s is None:
        raise CandidateError("the pdmp section gives no period")
    time_phase, freq_phase = _panel(section, "SubIntegrations"), _panel(section, "SubBands")
    if time_phase is None:
        raise CandidateError("the pdmp section has no SubIntegrations")
    freqs_mhz = None if freq_phase is None else _subband_freqs(root, len(freq_phase))
    ra_deg, dec_deg = _number(root, "head/Coordinate/RA"), _number(root, "head/Coordinate/Dec")
    position = (None, None) if ra_deg is None or dec_deg is None else known_position(ra_deg, dec_deg)
    dm, duration_s = _number(section, "BestValues/Dm"), _number(root, "head/ObservationLength")
    return Candidate(time_phase, freq_phase, freqs_mhz, period_s, dm, duration_s, *position)


def _xml_bytes(file: BinaryIO) -> bytes:
    size = file.seek(0, 2)
    file.seek(0)
    data = file.read(min(size, MAX_XML_BYTES + 1))
    complete = True
    if data.startswith(_GZIP_MAGIC) and size <= MAX_XML_BYTES:
        stream = zlib.decompressobj(_GZIP_WBITS)
        try:
            data, complete = stream.decompress(data, MAX_XML_BYTES + 1), stream.eof
        except zlib.error as error:
            raise CandidateError(f"the gzip stream is damaged: {error}") from None
    if len(data) > MAX_XML_BYTES:
        raise CandidateError(f"the XML is over the limit of {MAX_XML_BYTES} bytes")
    if not complete:
        raise CandidateError("the gzip stream is truncated")
    return data


def _parse(data: bytes) -> "Element":
    """Drives expat directly, which leaves out the two things that can multiply: entities and namespaces."""
    from xml.etree.ElementTree import TreeBuilder
    from xml.parsers import expat

    def refuse_doctype(*_: object) -> NoReturn:
        raise CandidateError("the XML has a DOCTYPE, which is refused because entities can expand for ever")

    if len(data) > _MAX_MARKUP and data.count(b"<") + data.count(b"=") > _MAX_MARKUP:
        raise CandidateError(f"the XML is over the limit of {_MAX_MARKUP} tags and attributes")
    # Only ASCII matters here, so whatever encoding is declared can be overridden.
    parser, builder = expat.ParserCreate("ISO-8859-1"), TreeBuilder()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data.removeprefix(b"\xef\xbb\xbf").lstrip(), True)
    except expat.ExpatError as error:
        raise CandidateError(f"the XML is truncated or damaged: {error}") from None
    return builder.close()


def _panel(section: "Element", name: str) -> np.ndarray | None:
    if (element := section.find(name)) is None:
        return None
    try:
        rows, bins = int(element.attrib["nSub"]), int(element.attrib["nBins"])
        values = bytes.fromhex(element.text or "")
    except (KeyError, ValueError):
        raise CandidateError(f"{name} is not hexadecimal bytes with nSub and nBins") from None
    check_panel_shape(rows, bins)
    if len(values) != rows * bins:
        raise CandidateError(f"{name} has {len(values)} values, not {rows} x {bins}")
    return np.frombuffer(values, np.uint8).reshape(rows, bins)


def _subband_freqs(root: "Element", subbands: int) -> np.ndarray:
    """Rows are in the receiver's order: from the top of the band down when the bandwidth is negative."""
    centre, bandwidth = _number(root, "head/CentreFreq"), _number(root, "head/BandWidth")
    if centre is None or bandwidth is None:
        raise CandidateError("the subbands come without a CentreFreq and BandWidth")
    return centre + bandwidth * ((np.arange(subbands) + 0.5) / subbands - 0.5)


def _number(parent: "Element", path: str) -> float | None:
    try:
        value = float(parent.findtext(path, ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
