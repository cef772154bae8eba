"""The versions of mogp and of the packages that affect a run's results."""

import platform
from importlib.metadata import PackageNotFoundError, version


def mogp_version() -> str:
    try:
        return version("mogp-rl")
    except PackageNotFoundError:  # run straight from a clone
        return "not installed"


def package_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("numpy", "numba", "scipy", "gymnasium")}
    return {"mogp": mogp_version(), "python": platform.python_version(), **packages}
