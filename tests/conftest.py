import json
import os
from pathlib import Path

import pytest

from mogp.core.acts import format_acts
from mogp.learners.hybrid.flights.corpus import flights_corpus


@pytest.fixture(scope="session")
def data_dir():
    """The folder of outside data: PyDial's domains and measurements, and the corpora."""
    folder = Path(os.environ.get("MOGP_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        missing = pytest.fail if os.environ.get("MOGP_REQUIRE_DATA") else pytest.skip
        missing(f"needs outside data; set MOGP_DATA (nothing at {folder})")
    return folder


@pytest.fixture(scope="session")
def flights():
    return flights_corpus()


@pytest.fixture(scope="session")
def flights_log(flights, tmp_path_factory):
    """An eighth of the flights corpus in the log format, without its release_turn acts."""
    lines = [
        {
            "user": dialogue.user,
            "system": f"=<script>$x$ [red]\x1b[2J {dialogue.system}",
            "success": bool(dialogue.outcome["success"]),
            "turns": [
                {"speaker": turn.speaker, "acts": acts, "confidence": turn.confidence}
                for turn in dialogue.turns
                if (acts := format_acts(turn.acts)) != "release_turn()"
            ],
        }
        for dialogue in flights.dialogues[::8]
    ]
    path = tmp_path_factory.mktemp("logs") / "calls.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    return path
