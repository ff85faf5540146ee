"""Reading which network a user means."""

from pathlib import Path

import yaml

from leafscope.core.errors import LeafscopeError
from leafscope.core.user_tables import read_text
from leafscope.networks.spec import ABLATIONS, PRESETS, NetworkSpec

MAX_FILE_BYTES = 2**20
_NAMED = PRESETS | {name: spec for rows in ABLATIONS.values() for name, spec in rows.items()}


def choose_network(text: str) -> NetworkSpec:
    """A YAML file, or a preset and any changes to it: `yolov8n,gam=true,box_loss=eiou`."""
    if text.lower().endswith((".yaml", ".yml")):
        entries = _read_file(Path(text))
    else:
        base, *changes = text.split(",")
        entries = [("base", base), *(change.partition("=")[::2] for change in changes)]
    try:
        return _described(entries)
    except LeafscopeError as error:
        raise LeafscopeError(f"{text}: {error}") from error


def _described(entries: list[tuple[str, str]]) -> NetworkSpec:
    changes: dict[str, str] = {}
    for typed, value in entries:
        key = typed.strip().lower().replace("-", "_").replace(" ", "_")
        if key in changes:
            raise LeafscopeError(f"{key} is given twice")
        changes[key] = value.strip().lower()
    base = changes.pop("base", "yolov8n")
    spec = next((spec for name, spec in _NAMED.items() if name.lower() == base), None)
    if spec is None:
        raise LeafscopeError(f"no network named {base!r}. There are: {', '.join(PRESETS)}")
    return spec.but(**changes)


def _read_file(file: Path) -> list[tuple[str, str]]:
    # As nodes, since a mapping would hide a key that is given twice.
    try:
        root = yaml.compose(read_text(file, MAX_FILE_BYTES).expandtabs(2), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise LeafscopeError(f"{file} is not valid YAML: {error}") from error
    if not isinstance(root, yaml.MappingNode):
        raise LeafscopeError(f"{file}: expected lines such as `base: yolov8n` and `gam: true`")
    for node in (node for pair in root.value for node in pair):
        if not isinstance(node, yaml.ScalarNode):
            raise LeafscopeError(f"{file}, line {node.start_mark.line + 1}: expected one value")
    return [(key.value, value.value) for key, value in root.value]
