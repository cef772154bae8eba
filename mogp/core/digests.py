"""Short digests, by which data, code and runs are recognised without being stored."""

import hashlib

import numpy as np


def short_digest(*parts: bytes | str | np.ndarray, length: int = 12) -> str:
    """The first hexadecimal digits of the SHA-256 of the concatenated parts."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            part = part.encode(errors="surrogatepass")
        digest.update(part if isinstance(part, bytes) else part.tobytes())
    return digest.hexdigest()[:length]
