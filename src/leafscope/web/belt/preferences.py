"""What people set on the page, kept in a small file beside the store."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveInt

from leafscope.core.errors import LeafscopeError
from leafscope.core.outputs import write_text
from leafscope.core.versions import refuse_newer

FORMAT_VERSION = 1


class Preferences(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: int = FORMAT_VERSION
    belt_limits: dict[str, PositiveInt] = {}
    """By camera, as the records name it."""


def read_preferences(file: Path) -> Preferences:
    if not file.exists():
        return Preferences()
    try:
        content = json.loads(file.read_text(encoding="utf-8-sig"))
        refuse_newer(file, content["format_version"], FORMAT_VERSION)
        return Preferences.model_validate(content)
    except (ValueError, KeyError, TypeError) as error:
        raise LeafscopeError(f"{file} is damaged. Mend or delete it: {error}") from error


def keep_belt_limit(file: Path, camera: str, limit: int) -> None:
    preferences = read_preferences(file)
    preferences.belt_limits[camera] = limit
    write_text(file, json.dumps(preferences.model_dump(), indent=2) + "\n")
