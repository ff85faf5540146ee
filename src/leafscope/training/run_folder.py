"""A training run's folder, and the format version of what is stored in it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leafscope.core.detections import Detections
from leafscope.core.errors import LeafscopeError
from leafscope.core.files.outputs import write_text
from leafscope.core.files.versions import refuse_newer
from leafscope.core.messages import Message
from leafscope.evaluation.held_out import FILE_NAME, read_held_out
from leafscope.training.plan import Plan

FORMAT_VERSION = 3
_RENAMED_IN_2 = {
    "rate": "lr",
    "decay": "weight_decay",
    "pretrained_rate_share": "backbone_lr_share",
}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.ckpt"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def model(self) -> Path:
        return self.path / "model.onnx"

    @property
    def held_out(self) -> Path:
        return self.path / FILE_NAME

    @property
    def teacher(self) -> Path:
        """Holds a teacher's own run, until its student has been delivered."""
        return self.path / "teacher"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    @property
    def _plan(self) -> Path:
        return self.path / "run.json"

    def is_empty(self) -> bool:
        return all(entry.name.startswith(".") for entry in self.path.iterdir())

    def write_plan(self, plan: Plan) -> None:
        stored = {"format_version": FORMAT_VERSION, **plan.model_dump(mode="json")}
        write_text(self._plan, json.dumps(stored, indent=2, ensure_ascii=False))

    def read_plan(self) -> Plan:
        if not self._plan.exists():
            raise LeafscopeError(Message("training.no-run", folder=self.path))
        try:
            stored = json.loads(self._plan.read_bytes())
            version = stored.pop("format_version")
            refuse_newer(self._plan, version, FORMAT_VERSION)
            for upgrade in _UPGRADES[version - 1 :]:
                stored = upgrade(stored)
            return Plan.model_validate(stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LeafscopeError(Message("training.damaged", file=self._plan)) from error

    def read_held_out(self) -> dict[Path, Detections]:
        return read_held_out(self.held_out)


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    recipe = {_RENAMED_IN_2.get(key, key): value for key, value in stored["recipe"].items()}
    return stored | {"recipe": recipe, "start_from": stored["request"]["start_from"]}


def _from_version_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Keys for what was then fixed in the code."""
    recipe = dict(stored["recipe"])
    recipe |= zip(("box_gain", "class_gain", "dfl_gain"), recipe.pop("gains"), strict=True)
    if recipe["classic"]:
        recipe |= {"augmentation": "mosaic", "warmup_epochs": 3, "momentum": 0.937}
    return stored | {"recipe": recipe}


_UPGRADES = (_from_version_1, _from_version_2)
