"""The models that the page offers: the bundled ones, and those named at the start."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from leafscope.inference.detector import Detector
from leafscope.inference.loading import LoadedModel, load_model
from leafscope.inference.model_file import bundled_models, find_model
from leafscope.web.errors import NotFoundError

_USUAL = "tea-shoots"


class Catalogue:
    """A request gives a model's name here, and never a path."""

    def __init__(self, models: Sequence[str], device: str, store: Path) -> None:
        self._device, self._store = device, store
        self._bundled = sorted(bundled_models(), key=lambda name: name != _USUAL)
        self._sources: dict[str, str | Path] = {}
        for model in (*models, *self._bundled):
            self.add(model)
        self._loaded: dict[str, LoadedModel] = {}
        self._lock = threading.Lock()
        self.shared_detector = lru_cache(maxsize=4)(self.detector)
        """For short requests, which should not each prepare an engine."""

    @property
    def names(self) -> list[str]:
        """The first is the default."""
        return list(self._sources)

    def add(self, model: str) -> str:
        """Return the name by which it goes."""
        if model in self._bundled:
            self._sources[model] = model
            return model
        file = find_model(model).resolve()
        title = name = file.parent.name if file.stem == "model" else file.stem
        number = 1
        while name in self._bundled or self._sources.setdefault(name, file) != file:
            number += 1
            name = f"{title}-{number}"
        return name

    def model(self, name: str | None) -> LoadedModel:
        name = name or next(iter(self._sources), "")
        if name not in self._sources:
            raise NotFoundError(f"no model is named {name}. There are: {', '.join(self.names)}")
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = load_model(self._sources[name], self._device)
            return self._loaded[name]

    def detector(self, name: str | None, confidence: float | None = None) -> Detector:
        return Detector(self.model(name), confidence=confidence)
