"""How noisy the channel is and how users behave: the PyDial benchmark's six settings, or a file."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from mogp.core.digests import short_digest
from mogp.core.errors import InputError
from mogp.core.files import File, check_format, write_atomically
from mogp.core.records import Record
from mogp.core.rows import open_text
from mogp.dialogue.acts import KINDS, USER_KINDS

SETTING_FORMAT = 1
RANKS, SCORES = 5, 6  # the longest N-best list, before and after null() is added
MAX_COUNT = 25  # the upper limit on patience, and on a goal's constraints and requests
_MAX_BYTES = 1_000_000


def _as_range(value: object) -> object:
    return value if isinstance(value, list | tuple) else (value, value)


def _range(least: float, most: float) -> AfterValidator:
    def check(ends: tuple[float, float]) -> tuple[float, float]:
        if not least <= ends[0] <= ends[1] <= most:
            raise ValueError(f"give a number from {least:,} to {most:,}, or a range [low, high]")
        return ends

    return AfterValidator(check)


def _some_weight(weights: tuple[float, ...]) -> tuple[float, ...]:
    if not any(weights):
        raise ValueError("at least one weight must be above 0")
    return weights


Range = Annotated[tuple[float, float], BeforeValidator(_as_range)]
Chance = Annotated[Range, _range(0, 1)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1e9)]
ByRank = Annotated[
    tuple[Weight, ...], Field(min_length=RANKS, max_length=RANKS), AfterValidator(_some_weight)
]
ByScore = Annotated[tuple[Share, ...], Field(min_length=SCORES, max_length=SCORES)]


class UserSetting(Record):
    """Each dialogue draws each number uniformly from its range. The defaults are env3's.

    A count of 1.9 is 2 nine times in ten. Each `Chance` is that of what its comment says.
    """

    # The user leaves at this many repeated system acts. After k of them, it leaves with chance
    # (k / patience)^2 in place of a correction.
    patience: Annotated[Range, _range(1, MAX_COUNT)] = (4, 5)
    constraints: Annotated[Range, _range(1, MAX_COUNT)] = (3, 3)  # in a goal
    requests: Annotated[Range, _range(0, MAX_COUNT)] = (0, 2)  # draws of things to ask
    matches: Annotated[Range, _range(1, 1_000_000)] = (2, 3)  # entities that may meet a goal
    second_choice: Chance = (0, 0)  # first asks for what nothing meets, and then falls back
    state_type: Chance = (1, 1)  # names the type of entity
    silent: Chance = (0, 0)  # says nothing in a turn
    thank_on_leaving: Chance = (0, 0)  # says bye(thankyou)
    insist: Chance = (0, 0)  # restates a wish that an offer leaves out
    guess_name: Chance = (1, 1)  # after "no more", asks about a random entity and not the last
    # Reports success once it has its answers, though the entity does not fit. This earns no
    # reward, and only `calibrate` uses it.
    overlook: Chance = (0, 0)
    volunteer: Chance = (0.2, 0.7)  # adds a further wish to an act
    yes_and: Chance = (0.2, 0.7)  # adds a further wish to a yes
    greet: Chance = (0.3, 0.7)  # opens with hello
    relax: Chance = (0.5, 0.8)  # changes a constraint to dontcare, if it changes one
    announce: Chance = (0.4, 0.6)  # says what it changed
    alternative: Chance = (0.01, 0.3)  # meets the first fitting offer by asking for another
    change: Chance = (0.01, 0.3)  # meets that offer by changing its goal
    probe: Chance = (0.01, 0.3)  # confirms a wish that an offer leaves out
    off_topic: Chance = (0.1, 0.4)  # if asked about a slot outside its goal, speaks of another
    vague: Chance = (0.1, 0.4)  # if asked about such a slot, says only =dontcare
    negate: Chance = (0.3, 0.5)  # corrects with negate
    deny: Chance = (0.3, 0.5)  # corrects with deny
    thank: Chance = (0.01, 0.2)  # says thankyou after an offer
    acknowledge: Chance = (0.01, 0.2)  # says ack after an offer
    swap: Chance = (0.01, 0.2)  # confirms something else in place of a correction
    add_name: Chance = (0.01, 0.2)  # adds the entity's name to a request
    recast: Chance = (0.01, 0.2)  # after an offer, turns unspoken wishes into questions
    yes_more: Chance = (0.01, 0.2)  # answers reqmore with yes and a wish
    omit_slot: Chance = (0.7, 0.9)  # leaves the slot out of a dontcare answer
    ask_more: Chance = (0.2, 0.4)  # adds a slot to a request
    defer: Chance = (0.4, 0.6)  # after an offer, states a pending wish before it asks
    no_thanks: Chance = (0.8, 0.9)  # answers reqmore with no
    bare_yes: Chance = (0.2, 0.3)  # answers reqmore with yes alone


class Errors(Record):
    """How often an act is misheard, relative to the error rate, and the weight of each way."""

    relative_rate: Weight = 1
    kind: Weight = 0.2
    slot: Weight = 0.3
    value: Weight = 0.5
    dropped: Weight = 0  # one item is missed
    lost: Weight = 0  # nothing is heard

    @property
    def weights(self) -> tuple[float, ...]:
        return self.kind, self.slot, self.value, self.dropped, self.lost

    @model_validator(mode="after")
    def _check(self) -> Self:
        _some_weight(self.weights)
        return self


class Scores(Record):
    """The normal distribution of each rank's score, before a list's are scaled to add up to 1.

    What the listed hypotheses leave over goes to null().
    """

    means: ByScore
    variances: ByScore


_ENV3_SCORES = Scores(
    means=(0.871, 0.103, 0.045, 0.032, 0.027, 0.049),
    variances=(0.029, 0.010, 0.002, 0.001, 0.0, 0.001),
)


class ChannelSetting(Record):
    """A turn is *wrong* when its first hypothesis is not what the user said."""

    error_rate: Share = 0.15
    lengths_when_right: ByRank = (0.264, 0.215, 0.138, 0.099, 0.080)  # weights of 1 to 5
    lengths_when_wrong: ByRank = (0.300, 0.068, 0.085, 0.072, 0.079)
    true_ranks: ByRank = (0.179, 0.063, 0.027, 0.017, 0)  # weights of 2 to 5, and of none
    scores_when_right: Scores = _ENV3_SCORES
    scores_when_listed: Scores = Scores(  # the true act is there, below first place
        means=(0.757, 0.179, 0.077, 0.048, 0.037, 0.065),
        variances=(0.052, 0.014, 0.003, 0.001, 0.0, 0.002),
    )
    scores_when_absent: Scores = _ENV3_SCORES
    errors: Errors = Errors()
    errors_by_act: dict[str, Errors] = {}  # noqa: RUF012 (pydantic copies it)

    @field_validator("errors_by_act")
    @classmethod
    def _check_kinds(cls, errors: dict[str, Errors]) -> dict[str, Errors]:
        if unknown := errors.keys() - KINDS[:USER_KINDS]:
            raise ValueError(f"users say {', '.join(KINDS[:USER_KINDS])}, not {min(unknown)!r}")
        return dict(sorted(errors.items()))


class Setting(Record):
    """The simulator's parameters. Whatever is left out is as in env3.

    >>> Setting(channel={"error_rate": 0.3}, user={"patience": 8}).user.patience
    (8.0, 8.0)
    """

    masks: bool = True
    channel: ChannelSetting = ChannelSetting()
    user: UserSetting = UserSetting()

    @classmethod
    def load(cls, setting: "str | PathLike[str] | Setting") -> "Setting":
        """One of env1 to env6, or the setting in a .toml file."""
        if isinstance(setting, Setting):
            return setting
        if isinstance(setting, str) and setting in SETTINGS:
            return SETTINGS[setting]
        if not isinstance(setting, str | PathLike) or Path(setting).suffix.lower() != ".toml":
            raise InputError(
                f"the setting must be one of env1 to env6, or a .toml file, not {setting!r}"
            )
        with open_text(path := Path(setting), _MAX_BYTES) as file:
            text = file.read()
        try:
            data = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid TOML: {error}") from error
        if not data:
            raise InputError(f"{path} sets nothing; for the default, give --setting env3")
        check_format(data.pop("format", SETTING_FORMAT), SETTING_FORMAT, path)
        return cls.checked(data, str(path))

    def save(self, path: File) -> None:
        """Write every parameter as TOML."""
        write_atomically(Path(path), tomli_w.dumps({"format": SETTING_FORMAT, **self.model_dump()}))

    @property
    def name(self) -> str:
        """The benchmark's name for it, or else one made from its content."""
        digest = short_digest(self.model_dump_json(), length=8)
        return next((name for name in SETTINGS if SETTINGS[name] == self), f"custom-{digest}")

    def changed(self, *, channel: dict[str, Any], user: dict[str, Any]) -> "Setting":
        parts = {"channel": dict(self.channel) | channel, "user": dict(self.user) | user}
        return Setting.checked({"masks": self.masks, **parts}, "the setting")


_UNFRIENDLY = UserSetting(
    volunteer=(0.0, 0.4),
    yes_and=(0.0, 0.4),
    greet=(0.1, 0.4),
    relax=(0.2, 0.5),
    announce=(0.2, 0.4),
)
_ENV6_SCORES = Scores(
    means=(0.905, 0.101, 0.017, 0.008, 0.005, 0.010),
    variances=(0.016, 0.013, 0.002, 0.001, 0.0, 0.001),
)
_ENV6_CHANNEL = ChannelSetting(
    error_rate=0.30,
    lengths_when_right=(0.147, 0.430, 0.212, 0.147, 0.048),
    lengths_when_wrong=(0.351, 0.388, 0.158, 0.071, 0.020),
    true_ranks=(0.116, 0.027, 0.007, 0.002, 0),
    scores_when_right=_ENV6_SCORES,
    scores_when_listed=Scores(
        means=(0.871, 0.164, 0.065, 0.043, 0.030, 0.054),
        variances=(0.029, 0.020, 0.005, 0.002, 0.001, 0.003),
    ),
    scores_when_absent=_ENV6_SCORES,
)
SETTINGS = {
    "env1": Setting(channel=ChannelSetting(error_rate=0)),
    "env2": Setting(channel=ChannelSetting(error_rate=0), masks=False),
    "env3": Setting(),
    "env4": Setting(masks=False),
    "env5": Setting(user=_UNFRIENDLY),
    "env6": Setting(channel=_ENV6_CHANNEL),
}
