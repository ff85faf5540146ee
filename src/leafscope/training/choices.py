"""Choosing the network, the weights that it begins with, and its recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafscope.core.boxes import sides
from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message, setting
from leafscope.core.settings import read_toml
from leafscope.datasets.dataset import Sample
from leafscope.datasets.preparing import FEW_PHOTOS
from leafscope.inference.model_file import ModelCard
from leafscope.networks.choosing import by_key, choose_network, typed_entries
from leafscope.networks.pretrained import NoBackboneError, backbone_file, local_file
from leafscope.networks.spec import NetworkSpec, changed
from leafscope.training.data.framing import object_shares
from leafscope.training.recipes import RECIPES, Recipe
from leafscope.training.settings import TrainSettings
from leafscope.training.weights import read_description

GENERAL, FOR_FEW = "leafscope-n", "leafscope-few"
BUNDLED_START = Path("tea-shoots")
"""Its backbone was pretrained too, and it is always here."""
_THIN = 1.55
"""A median box with sides in this ratio holds a stalk or a shoot, more than a fruit."""
_SMALL = 1 / 7
"""Of a photo's long side."""
_MANY_BOXES, _LONG_MINUTES = 1000, 10
"""The general network overtakes the frozen one on thin objects only with labels or with time."""
_PHOTOS_PER_MINUTE = 10
"""With more, a CPU cannot show the general network each photo often enough."""


@dataclass(frozen=True)
class Start:
    name: str
    spec: NetworkSpec
    notes: tuple[Message, ...] = ()
    weights: Path | None = None
    earlier: ModelCard | None = None
    """The card of `weights`."""


def choose_start(settings: TrainSettings, train: Sequence[Sample], accelerator: str) -> Start:
    if settings.start_from:
        start = _from_model(settings.start_from)
        if settings.network not in (None, start.name) and (
            choose_network(str(settings.network)) != start.spec
        ):
            model = settings.start_from
            raise LeafscopeError(Message("training.other-network", model=model, name=start.name))
        return start
    if settings.network:
        return _fresh(settings.network)
    name, reason = _best_network(settings, train, accelerator)
    try:
        return _fresh(name, reason)
    except NoBackboneError as error:
        missing = error.message
    if name != GENERAL and local_file(choose_network(GENERAL).timm_name):
        return _fresh(GENERAL, missing)
    return _from_model(BUNDLED_START, missing)


def choose_recipe(text: str) -> Recipe:
    """A TOML file, or a recipe's name and any changes to it: `yolo,momentum=0.9`."""
    if text.lower().endswith(".toml"):
        entries = [(key, str(value)) for key, value in read_toml(Path(text)).items()]
    else:
        entries = typed_entries(text)
    try:
        return _changed_recipe(by_key(entries))
    except LeafscopeError as error:
        raise LeafscopeError(Message("core.about-file", file=text, cause=error)) from error


def _changed_recipe(changes: dict[str, str]) -> Recipe:
    base = changes.pop("base", "leafscope")
    if base not in RECIPES:
        raise LeafscopeError(Message("training.no-such-recipe", name=base, known=RECIPES))
    recipe = changed(RECIPES[base], changes)
    if idle := [
        key for key in recipe.idle_keys if getattr(recipe, key) != getattr(RECIPES[base], key)
    ]:
        raise LeafscopeError(Message("training.idle-in-recipe", keys=sorted(idle)))
    return recipe


def whole_network_setting(settings: TrainSettings) -> Message | None:
    """A setting that was given, and that means nothing to a frozen backbone."""
    given = {
        "recipe": settings.recipe,
        "qat": settings.qat,
        "devices": settings.devices > 1,
        "nodes": settings.nodes > 1,
    }
    return next((setting(name) for name, value in given.items() if value), None)


def _best_network(
    settings: TrainSettings, train: Sequence[Sample], accelerator: str
) -> tuple[str, Message]:
    if given := whole_network_setting(settings) or (settings.epochs and setting("epochs")):
        return GENERAL, Message("training.chose-for-setting", name=given)
    lengths = np.concatenate([sides(sample.boxes) for sample in train])
    is_thin = np.median(lengths.max(axis=1) / lengths.min(axis=1).clip(1)) > _THIN
    minutes = settings.minutes
    can_learn_edges = len(lengths) >= _MANY_BOXES or not minutes or minutes >= _LONG_MINUTES
    if is_thin and np.median(object_shares(train)) < _SMALL and can_learn_edges:
        return GENERAL, Message("training.chose-for-thin")
    if len(train) <= FEW_PHOTOS:
        return FOR_FEW, Message("training.chose-for-few")
    if accelerator == "cpu" and minutes and len(train) > _PHOTOS_PER_MINUTE * minutes:
        return FOR_FEW, Message("training.chose-for-haste", minutes=minutes, count=len(train))
    return GENERAL, Message("training.chose-for-plenty")


def _fresh(name: str, *notes: Message) -> Start:
    spec = choose_network(name)
    if spec.is_pretrained:
        backbone_file(spec.timm_name)
    return Start(name, spec, notes)


def _from_model(model: Path, *notes: Message) -> Start:
    spec, card = read_description(model)
    notes = (*notes, Message("training.starts-from", model=model))
    return Start(card.network, spec, notes, model, card)
