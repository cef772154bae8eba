"""The file in which a long job keeps its state between segments: a header and some named files."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mogp.core.errors import InputError
from mogp.core.files import pack_arrays, unpack_arrays

SEGMENT_SECONDS = 20  # by the table of costs, not by the clock, so segments always end alike
_KIND, _FORMAT = "job's checkpoint", 1


def pack_state(header: Mapping[str, Any], files: Mapping[str, bytes]) -> bytes:
    arrays = {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
    return pack_arrays(_KIND, _FORMAT, header, arrays)


def unpack_state(checkpoint: bytes | None) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return the header and the files. Both are empty if the checkpoint is missing or damaged."""
    try:
        header, arrays = unpack_arrays(checkpoint or b"", _KIND, _FORMAT)
    except InputError:
        return {}, {}
    return header, {name: array.tobytes() for name, array in arrays.items()}
