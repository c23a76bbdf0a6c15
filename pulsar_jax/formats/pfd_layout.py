"""The bytes of a PRESTO .pfd file, shared by the reader and the writer.

In order: COUNTS, four length-prefixed names, the position (absent in very old files), SCALARS,
the DM, period and period-derivative grids, the cube, and STATISTICS numbers for each profile.
"""

import numpy as np

COUNTS = np.dtype(
    [
        (name, "<i4")
        for name in (
            *("numdms", "numperiods", "numpdots", "nsub", "npart", "proflen", "numchan"),
            *("pstep", "pdstep", "dmstep", "ndmfact", "npfact"),
        )
    ]
)
NAMES = 4
POSITION_BYTES = 32
_SPIN = np.dtype([("pow", "<f4"), ("padding", "V4"), ("terms", "<f8", 3)])
SCALARS = np.dtype(
    [
        *((name, "<f8") for name in ("dt", "start", "end", "tepoch", "bepoch", "avgvoverc")),
        *((name, "<f8") for name in ("lofreq", "chan_wid", "bestdm")),
        ("topo", _SPIN),  # period and its derivatives
        ("bary", _SPIN),
        ("fold", _SPIN),  # frequency and its derivatives
        ("orbit", "<f8", 7),
    ]
)
STATISTICS = 7
