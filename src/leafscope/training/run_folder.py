"""A training run's folder, and the format version of what is stored in it."""

import json
from dataclasses import dataclass
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.core.outputs import write_text
from leafscope.core.versions import refuse_newer
from leafscope.training.settings import Plan

FORMAT_VERSION = 1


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
            raise LeafscopeError(f"{self.path} holds no training run")
        try:
            stored = json.loads(self._plan.read_bytes())
            refuse_newer(self._plan, stored.pop("format_version"), FORMAT_VERSION)
            return Plan.model_validate(stored)
        except (ValueError, KeyError, TypeError) as error:
            raise LeafscopeError(f"{self._plan} is damaged: {error}") from error
