"""The six settings of the PyDial benchmark: how noisy the channel is, and how helpful the user."""

from typing import NamedTuple

Ranges = dict[str, tuple[float, float]]

# Each dialogue draws each of the user's probabilities uniformly from its range.
STANDARD_USER: Ranges = {
    "volunteer": (0.2, 0.7),
    "yes_and": (0.2, 0.7),
    "greet": (0.3, 0.7),
    "relax": (0.5, 0.8),
    "announce": (0.4, 0.6),
    **dict.fromkeys(("alternative", "change", "probe"), (0.01, 0.3)),
    **dict.fromkeys(("off_topic", "vague"), (0.1, 0.4)),
    **dict.fromkeys(("negate", "deny"), (0.3, 0.5)),
    **dict.fromkeys(("thank", "acknowledge", "swap"), (0.01, 0.2)),
    **dict.fromkeys(("add_name", "recast", "yes_more"), (0.01, 0.2)),
    "omit_slot": (0.7, 0.9),
    "ask_more": (0.2, 0.4),
    "defer": (0.4, 0.6),
    "no_thanks": (0.8, 0.9),
    "bare_yes": (0.2, 0.3),
}
UNFRIENDLY_USER: Ranges = STANDARD_USER | {
    "volunteer": (0.0, 0.4),
    "yes_and": (0.0, 0.4),
    "greet": (0.1, 0.4),
    "relax": (0.2, 0.5),
    "announce": (0.2, 0.4),
}


class ChannelTables(NamedTuple):
    """N-best statistics. Each entry is for one length or rank, from 1 on."""

    lengths: tuple[tuple[float, ...], ...]  # weights in a clean and in an erroneous turn
    positions: tuple[float, ...]  # weights of the true act's rank in an erroneous turn
    # The second row of these applies when the true act is listed below first place.
    score_means: tuple[tuple[float, ...], ...]
    score_variances: tuple[tuple[float, ...], ...]


NOISY = ChannelTables(
    lengths=((0.264, 0.215, 0.138, 0.099, 0.080), (0.300, 0.068, 0.085, 0.072, 0.079)),
    positions=(0.0, 0.179, 0.063, 0.027, 0.017),
    score_means=(
        (0.871, 0.103, 0.045, 0.032, 0.027, 0.049),
        (0.757, 0.179, 0.077, 0.048, 0.037, 0.065),
    ),
    score_variances=(
        (0.029, 0.010, 0.002, 0.001, 0.0, 0.001),
        (0.052, 0.014, 0.003, 0.001, 0.0, 0.002),
    ),
)
VERY_NOISY = ChannelTables(
    lengths=((0.147, 0.430, 0.212, 0.147, 0.048), (0.351, 0.388, 0.158, 0.071, 0.020)),
    positions=(0.0, 0.116, 0.027, 0.007, 0.002),
    score_means=(
        (0.905, 0.101, 0.017, 0.008, 0.005, 0.010),
        (0.871, 0.164, 0.065, 0.043, 0.030, 0.054),
    ),
    score_variances=(
        (0.016, 0.013, 0.002, 0.001, 0.0, 0.001),
        (0.029, 0.020, 0.005, 0.002, 0.001, 0.003),
    ),
)


class Setting(NamedTuple):
    error_rate: float
    masks: bool
    user: Ranges
    channel: ChannelTables


SETTINGS = {
    "env1": Setting(0.0, True, STANDARD_USER, NOISY),
    "env2": Setting(0.0, False, STANDARD_USER, NOISY),
    "env3": Setting(0.15, True, STANDARD_USER, NOISY),
    "env4": Setting(0.15, False, STANDARD_USER, NOISY),
    "env5": Setting(0.15, True, UNFRIENDLY_USER, NOISY),
    "env6": Setting(0.30, True, STANDARD_USER, VERY_NOISY),
}
