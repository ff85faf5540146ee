"""Choosing the network, and the weights that it begins with."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leafscope.core.errors import LeafscopeError
from leafscope.core.messages import Message
from leafscope.datasets.dataset import Sample
from leafscope.inference.model_file import ModelCard
from leafscope.networks.choosing import choose_network
from leafscope.networks.pretrained import NoBackboneError, backbone_file
from leafscope.networks.spec import NetworkSpec
from leafscope.training.settings import Request
from leafscope.training.weights import read_description

DEFAULT_NETWORK = "leafscope-n"
_STAND_IN = Path("tea-shoots")
"""Its backbone was pretrained too, and it is always here."""


@dataclass(frozen=True)
class Start:
    name: str
    spec: NetworkSpec
    notes: tuple[Message, ...] = ()
    weights: Path | None = None
    earlier: ModelCard | None = None
    """The card of `weights`."""


def choose_start(request: Request, train: Sequence[Sample]) -> Start:
    if request.start_from:
        start = _from_model(request.start_from)
        if request.network and choose_network(request.network) != start.spec:
            model = request.start_from
            raise LeafscopeError(Message("training.other-network", model=model, name=start.name))
        return start
    if request.network:
        return _fresh(request.network)
    try:
        return _fresh(DEFAULT_NETWORK)
    except NoBackboneError as error:
        return _from_model(_STAND_IN, error.message)


def _fresh(name: str, *notes: Message) -> Start:
    spec = choose_network(name)
    if spec.is_pretrained:
        backbone_file(spec.timm_name)
    return Start(name, spec, notes)


def _from_model(model: Path, *notes: Message) -> Start:
    spec, card = read_description(model)
    notes = (*notes, Message("training.starts-from", model=model))
    return Start(card.network, spec, notes, model, card)
