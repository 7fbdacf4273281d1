"""Where the data folders and the engine are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_CHECKOUT = _PACKAGE.parent.parent
_IN_WHEEL = (_PACKAGE / "data").is_dir()


def data_root() -> Path:
    """The folder that holds the data folders."""
    return _PACKAGE / "data" if _IN_WHEEL else _CHECKOUT


def data_dir(name: str) -> Path:
    """Such as kernels, guest or workloads."""
    return data_root() / name


def engine_binary() -> Path:
    """The built-in engine. In a checkout it exists once cargo has built it."""
    folder = _PACKAGE / "bin" if _IN_WHEEL else _CHECKOUT / "engine" / "target" / "release"
    return folder / "wrongpath-engine"
