"""Training a whole network, through Lightning."""

from leafscope.core.messages import Message
from leafscope.networks.network import Network
from leafscope.training.export.fake_quantisation import round_like_int8
from leafscope.training.listener import Stopped
from leafscope.training.loop.checkpoints import read_checkpoint
from leafscope.training.loop.learner import Learner
from leafscope.training.loop.logbook import Logbook
from leafscope.training.loop.machine import has_bf16, make_trainer, pick_accelerator
from leafscope.training.session import Session


def fit_network(session: Session, *, is_first: bool = True) -> Network:
    """The exponential moving average (EMA) of the weights, at the end of the schedule."""
    plan, folder = session.plan, session.folder
    is_resumed = folder.checkpoint.exists()
    network = session.first_network(blank=is_resumed)
    with session.decoded() as photos:
        if is_first:
            session.keep_plan()
            device = pick_accelerator(session.settings)
            precision = "bf16" if has_bf16(device) else "float32"
            session.listener.begin(Message("training.begins", device=device, precision=precision))
        learner = Learner(network, plan, photos, session.began, session.seconds)
        if plan.request.qat:
            round_like_int8(network)
        if is_resumed:
            checkpoint = read_checkpoint(folder.checkpoint)
            if checkpoint["leafscope"]["history"][-1]["progress"] == 1:
                learner.load_state_dict(checkpoint["state_dict"])
                return learner.ema
        trainer = make_trainer(
            session.settings, learner.batches_per_step, Logbook(learner, session)
        )
        try:
            trainer.fit(learner, ckpt_path=folder.checkpoint if is_resumed else None)
        except SystemExit as stop:
            # Lightning's answer to Ctrl-C and SIGTERM, with a status that could pass for success.
            raise Stopped from stop
    return learner.ema
