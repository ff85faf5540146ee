"""How often a plot's interval holds the true share of a disease, on simulated plots.

python -m benchmarks.scout_intervals

Each trial draws the plot's photos, the model's mistakes on them, and the held-out photos on which
those mistakes are measured.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

from leafscope.scout.verdicts.shares import share_interval

# For a healthy and for a diseased leaf: taken for healthy, taken for diseased, missed.
CAREFUL = np.array([[0.93, 0.02, 0.05], [0.03, 0.92, 0.05]])
CARELESS = np.array([[0.75, 0.1, 0.15], [0.25, 0.45, 0.3]])
HELD_OUT_LEAVES, LEAVES_A_PHOTO = 100, 8


class Coverage(NamedTuple):
    held: float
    width: float
    held_by_binomial: float


def coverage(model, share, likeness, photos, trials):
    random, outcomes = np.random.default_rng(0), []
    for _ in range(trials):
        leaves = 1 + random.poisson(LEAVES_A_PHOTO - 1, photos)
        own_shares = random.beta(*np.array([share, 1 - share]) * (1 / likeness - 1), photos)
        sick = random.binomial(leaves, own_shares)
        counts = random.multinomial(leaves - sick, model[0]) + random.multinomial(sick, model[1])
        confusion = np.vstack([random.multinomial(HELD_OUT_LEAVES, model), [0, 0, 0]])
        low, high = share_interval(counts[:, :2], np.array([False, True]), confusion)
        plain = binomtest(counts[:, 1].sum(), counts[:, :2].sum()).proportion_ci()
        outcomes.append([low <= share <= high, high - low, plain.low <= share <= plain.high])
    return Coverage(*np.mean(outcomes, axis=0))


def main():
    cases = list(itertools.product((0.02, 0.1, 0.4), (0.05, 0.3, 0.7)))
    print("model     photos  held: least, mean  mean width  a binomial interval: least, mean")
    for (name, model), photos in itertools.product(
        (("careful", CAREFUL), ("careless", CARELESS)), (10, 30, 100)
    ):
        held, width, plain = np.array([coverage(model, *c, photos, 200) for c in cases]).T
        print(
            f"{name:9} {photos:6} {held.min():12.0%} {held.mean():5.0%} {width.mean():11.0%}"
            f" {plain.min():27.0%} {plain.mean():5.0%}"
        )


if __name__ == "__main__":
    main()
