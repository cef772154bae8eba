"""A Minari data set as columns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mogp.core.errors import InputError, import_extra
from mogp.core.tables import column_key

_PREFIX = "minari:"


def is_minari(source: Any) -> bool:
    """A `MinariDataset`, its folder, or `minari:ID` for one that is on this machine."""
    if isinstance(source, str | PathLike):
        return str(source).startswith(_PREFIX) or Path(source, "data", "metadata.json").is_file()
    return hasattr(source, "iterate_episodes")


def minari_columns(
    source: Any, state: Sequence[str], max_rows: int
) -> tuple[str, dict[str, np.ndarray]]:
    """The data set's name, and its columns with a row for each step."""
    if isinstance(source, str | PathLike):
        minari = import_extra("minari", "minari")
        try:
            if str(source).startswith(_PREFIX):
                source = minari.load_dataset(str(source).removeprefix(_PREFIX), download=False)
            else:
                source = minari.MinariDataset(Path(source, "data"))
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"cannot read {source}: {error}") from error
    if source.total_steps > max_rows:
        raise InputError(f"{source.id} has {source.total_steps:,} rows; the limit is {max_rows:,}")
    parts = defaultdict(list)
    for episode in source.iterate_episodes():
        steps = len(episode)
        columns = {
            "episode": np.full(steps, episode.id),
            "step": np.arange(steps),
            **{name: each[:steps] for name, each in _flat("observation", episode.observations)},
            **dict(_flat("action", episode.actions)),
            **dict(_flat("reward", episode.rewards)),
            **dict(_infos(episode.infos or {}, steps, state)),
            "terminated": episode.terminations,
            "truncated": episode.truncations,
        }
        for name, values in columns.items():
            parts[name].append(values)
    joined = {name: np.concatenate(values) for name, values in parts.items()}
    return source.id, {
        name: each for name, each in joined.items() if len(each) == source.total_steps
    }


def _infos(infos: Any, steps: int, state: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Each entry of `info`: from before each step if it is state, and otherwise from after it."""
    for name, values in _flat("info", infos):
        if column_key(name) not in map(column_key, state):
            yield name, values[-steps:]
        elif len(values) > steps:
            yield name, values[:steps]
        else:
            raise InputError(
                f"{name} cannot be state: the data set has no info from the reset, so each value "
                "dates from after its step"
            )


def _flat(name: str, values: Any) -> Iterator[tuple[str, np.ndarray]]:
    """A column for each entry of a nested space: `observation_0`, `info_cost`."""
    if isinstance(values, Mapping | tuple):
        for key, part in values.items() if isinstance(values, Mapping) else enumerate(values):
            yield from _flat(f"{name}_{key}", part)
    elif (array := np.asarray(values)).ndim == 1:
        yield name, array
    elif array.ndim:
        yield from _flat(name, tuple(array.reshape(len(array), -1).T))
