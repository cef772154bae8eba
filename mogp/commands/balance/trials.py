"""Until the study no longer imports this."""

from typing import Any

Baseline = Any
