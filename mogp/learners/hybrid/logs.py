"""The logs that a CORPUS argument names."""

from pathlib import Path

from mogp.core.errors import InputError
from mogp.core.files import File
from mogp.corpora.corpus import Corpus
from mogp.corpora.reading import read_logs
from mogp.corpora.step_logs import StepLog
from mogp.learners.hybrid.flights.corpus import FLIGHTS, flights_corpus


def load_logs(corpus: File, outcome: str | None = None) -> Corpus | StepLog:
    """The logs at a path, or the built-in corpus."""
    if corpus != FLIGHTS:
        return read_logs(Path(corpus), outcome)
    if outcome is not None:
        raise InputError(f"{FLIGHTS} has its own outcomes, so takes no --outcome")
    return flights_corpus()
