"""The models that the page offers, and the one that each job uses.

They are those named at the start, the bundled ones, and that of every finished training.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.inference.detector import Detector
from leafscope.inference.loading import LoadedModel, load_model, read_card
from leafscope.inference.model_file import ModelCard, bundled_models, find_model
from leafscope.records.runs import list_runs
from leafscope.records.store import open_store
from leafscope.web.errors import ConflictError, NotFoundError
from leafscope.web.models.choices import Choice, User, keep_choice, read_choices

_USUAL = "tea-shoots"
_MOST_LOADED = 6


@dataclass(frozen=True)
class _Version:
    """A model file as it is now. One that was replaced is another version."""

    source: str
    stamp: tuple[int, int, int]


@dataclass(frozen=True)
class _Follower:
    given: str | None = None
    check: Callable[[ModelCard], object] = lambda card: None
    switch: Callable[[str], object] = lambda name: None


class Catalogue:
    """A request gives a model's name here, and never a path."""

    def __init__(self, models: Sequence[str], device: str, store: Path) -> None:
        self._store = store
        self._naming, self._loading, self._choosing = (threading.Lock() for _ in range(3))
        self._bundled = sorted(bundled_models(), key=lambda name: name != _USUAL)
        self._sources: dict[str, str] = {}
        self._added: list[str] = []
        for model in (*models, *self._bundled):
            self.add(model)
        self._choices = read_choices(store)
        self._followers: dict[User, _Follower] = {}
        self._load = lru_cache(_MOST_LOADED)(lambda version: load_model(version.source, device))
        self._card = lru_cache(256)(lambda version: read_card(version.source))
        self._shared = lru_cache(4)(
            lambda version, confidence: Detector(self._load(version), confidence=confidence)
        )

    @property
    def names(self) -> list[str]:
        """The first is the default."""
        chosen = [each for choice in self._choices.values() for each in _sources_of(choice)]
        later = [self._name(source) for source in (*self._trained(), *chosen)]
        offered = dict.fromkeys([*self._added, *later])
        return [name for name in offered if self._exists(self._sources[name])]

    def add(self, model: str) -> str:
        """Return the name by which it goes."""
        name = self._name(model if model in self._bundled else str(find_model(model).resolve()))
        self._added.append(name)
        return name

    def name_of(self, file: Path) -> str:
        """The name of a training's model."""
        return self._name(str(file.resolve()))

    def card(self, name: str | None) -> ModelCard:
        return self._card(self._version(name))

    def model(self, name: str | None) -> LoadedModel:
        version = self._version(name)
        with self._loading:
            return self._load(version)

    def detector(self, name: str | None, confidence: float | None = None) -> Detector:
        return Detector(self.model(name), confidence=confidence)

    def shared_detector(self, name: str | None, confidence: float | None = None) -> Detector:
        """For short requests, which should not each prepare an engine."""
        version = self._version(name)
        with self._loading:
            return self._shared(version, confidence)

    def follow(
        self,
        job: User,
        given: str | None = None,
        *,
        check: Callable[[ModelCard], object] = lambda card: None,
        switch: Callable[[str], object] = lambda name: None,
    ) -> str | None:
        """Return the name of the model that `job` is to begin with, and tell it of each change.

        `given` is what the command line named. `check` raises a LeafscopeError for a model that
        the job cannot use. `switch` takes the new name; if it raises, nothing has changed.
        """
        source = self._sources[self.add(given)] if given else None
        self._followers[job] = _Follower(source, check, switch)
        return self.in_use(job)

    def in_use(self, job: User) -> str | None:
        """A choice whose file has gone gives way to the command line's model."""
        choice, given = self._choice(job), self._follower(job).given
        source = choice.model if choice and self._exists(choice.model) else given
        return self._name(source) if source else None

    def used_before(self, job: User) -> str | None:
        source = choice.previous if (choice := self._choice(job)) else None
        return self._name(source) if source and self._exists(source) else None

    def suits(self, job: User, name: str) -> bool:
        """Never for a job that this server does not have."""
        try:
            self._follower(job).check(self.card(name))
        except LeafscopeError:
            return False
        return job in self._followers

    def use(self, job: User, name: str) -> None:
        with self._choosing:
            follower, source = self._follower(job), self._version(name).source
            follower.check(self.card(name))
            before = self.used_before(job) if name == self.in_use(job) else self.in_use(job)
            if before is None and job == "survey":
                # Until one is chosen, a survey takes the first model that suits it.
                before = next((n for n in self.names if self.suits(job, n) or n == name), name)
                before = None if before == name else before
            previous = self._sources[before] if before else None
            follower.switch(name)
            self._choices[job] = Choice(source, previous, follower.given)
            keep_choice(self._store, job, self._choices[job])

    def go_back(self, job: User) -> None:
        """Going back twice returns to where one was."""
        if (name := self.used_before(job)) is None:
            raise ConflictError(Message("teach.no-earlier-model"))
        self.use(job, name)

    def _follower(self, job: User) -> _Follower:
        return self._followers.get(job, _Follower())

    def _choice(self, job: User) -> Choice | None:
        choice, given = self._choices.get(job), self._follower(job).given
        return choice if choice and given in (None, choice.given) else None

    def _trained(self) -> list[str]:
        """Oldest first, so that a model keeps its name when a later one wants it too."""
        with open_store(self._store) as store:
            runs = list_runs(store, "train")[::-1]
        return [
            str(run.folder / "model.onnx") for run in runs if run.status == "done" and run.folder
        ]

    def _name(self, source: str) -> str:
        file, number = Path(source), 1
        title = name = file.parent.name if file.stem == "model" else file.stem
        with self._naming:
            if source in self._bundled:
                return self._sources.setdefault(source, source)
            while name in self._bundled or self._sources.setdefault(name, source) != source:
                number += 1
                name = f"{title}-{number}"
        return name

    def _exists(self, source: str) -> bool:
        return source in self._bundled or Path(source).is_file()

    def _version(self, name: str | None) -> _Version:
        if not name or name not in self._sources or not self._exists(self._sources[name]):
            names = self.names
            name = name or next(iter(names), "")
            if name not in names:
                raise NotFoundError(Message("teach.no-such-model", name=name, names=names))
        facts = find_model(self._sources[name]).stat()
        return _Version(self._sources[name], (facts.st_ino, facts.st_size, facts.st_mtime_ns))


def _sources_of(choice: Choice) -> list[str]:
    return [source for source in (choice.model, choice.previous) if source]
