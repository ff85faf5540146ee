"""Reading which network a user means."""

from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.networks.spec import ABLATIONS, PRESETS, NetworkSpec

_NAMED = PRESETS | {name: spec for rows in ABLATIONS.values() for name, spec in rows.items()}


def choose_network(text: str) -> NetworkSpec:
    """A preset or a YAML file, then any changes: `yolov8n,gam=true,box_loss=eiou`."""
    base, *changes = (part.strip() for part in text.split(","))
    spec = _named(base)
    return spec.but(**dict(c.split("=") for c in changes))


def _named(name: str) -> NetworkSpec:
    spec = next((s for known, s in _NAMED.items() if known.lower() == name.lower()), None)
    if spec is None:
        raise LeafscopeError(f"no network named {name!r}. There are: {', '.join(PRESETS)}")
    return spec
