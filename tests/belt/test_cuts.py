"""A stream that is cut, and that resumes further on, has no bunch judged twice."""

import copy
import json
import time

import numpy as np
import pytest

from leafscope.belt.job import BeltJob
from leafscope.belt.judging.judge import BeltJudge
from leafscope.belt.rule import Rule
from leafscope.core.arrays import as_rgb
from leafscope.core.messages import Message
from leafscope.inference.video.frames import Frame, Outage
from leafscope.records.events import read_events
from leafscope.records.recorder import Outputs
from leafscope.records.store import open_store
from tests.inference.video.rigs import Script, SquareFinder, pan, strip


def test_200_cuts_at_random_frames_judge_no_bunch_twice(simulated, demo_model):
    belt, greys = simulated
    frames = [Frame(as_rgb(grey), index, index / belt.fps) for index, grey in enumerate(greys)]
    found = [Rule().apply(demo_model(frame.pixels)) for frame in frames]

    def watch(judge, indices):
        return [each for index in indices for each in judge.watch(frames[index], found[index])]

    random, unbroken, before, after_cuts = np.random.default_rng(0), BeltJudge(), [], 0
    cuts = [55, *random.integers(10, 85, 199)]
    for index in range(85):
        for _ in range(cuts.count(index)):
            judge, resumed = BeltJudge(copy.deepcopy(unbroken.state)), index + random.choice(16)
            judged = [*before, *judge.interrupt()]
            later = [*watch(judge, range(resumed, resumed + 8)), *judge.interrupt()]
            true = [
                belt.bunch_at(round(each.tally.time * belt.fps), np.array(each.tally.box))
                for each in (*judged, *later)
            ]
            assert None not in true and len(set(true)) == len(true), (index, resumed)
            after_cuts += len(later)
        before += watch(unbroken, [index])
    assert after_cuts > 100


def test_the_rest_of_a_bunch_is_not_judged_after_a_cut(simulated, demo_model, tmp_path):
    belt, greys = simulated
    items = [*greys[:55], Outage(time.time(), Message("video.no-frames"), time.time()), *greys[55:]]
    heard = []
    BeltJob(Script(items, fps=4), demo_model, Outputs(tmp_path, on_event=heard.append)).run()
    stems = [record["stems"] for record in heard if record["event"] == "bunch"]
    assert stems == pytest.approx([bunch.stems for bunch in belt.bunches[: len(stems)]], abs=2)
    assert len(stems) >= 6


def test_a_version_1_state_still_knows_the_bunch_that_it_judged(tmp_path):
    frames = pan(strip([9, 3]))
    BeltJob(Script(frames[:10]), SquareFinder(), Outputs(tmp_path)).run()
    with open_store() as store:
        new = json.loads(store.execute("SELECT state FROM camera_runs").fetchone()[0])
        old = {key: new[key] for key in ("tracks", "tallies", "size", "judged")}
        old["lingering"] = [list(bytes.fromhex(look["shades"])) for look in new["lingering"]]
        store.execute("UPDATE camera_runs SET state = ?", [json.dumps(old)])
        BeltJob(Script([time.time() + 9, *frames[10:]]), SquareFinder(), Outputs(tmp_path)).run()
        assert [bunch["stems"] for bunch in read_events(store, 1, "bunch")] == [9, 3]
        assert next(read_events(store, 1, "gap"))["reason"] == "leafscope was not running"
