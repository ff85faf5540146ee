"""How near a perfect detector comes to a plot's true density, and how often the interval holds it.

Every flight is simulated. Run: python -m benchmarks.survey_intervals [FLIGHTS]
"""

import sys

import numpy as np

from leafscope.simulate.flight import Patch, fly, grow_field
from tests.survey.scenes import perfect_survey

# Name, the plot's length and width, rows, photos a row, patchiness, satellite error in metres.
FLIGHTS = (
    ("whole plot, overlapping", 12, 8, 6, 12, 0.15, 0),
    ("96 photos, even plot", 48, 20, 6, 16, 0, 0),
    ("96 photos, patchy plot", 48, 20, 6, 16, 0.15, 0),
    ("96 photos, patchy, 1.5 m adrift", 48, 20, 6, 16, 0.15, 1.5),
    ("2 dense rows, very patchy", 30, 20, 2, 30, 0.3, 0),
    ("6 photos, very patchy", 30, 20, 2, 3, 0.3, 0),
)


def main(flights: int) -> None:
    print(f"{'simulated flight':34}pitch   bias   mean error   worst   held   half width")
    for name, length, width, rows, per_row, patchiness, drift in FLIGHTS:
        plot = Patch("plot", 0, 0, length, width, 50)
        outcomes = {90: [], 60: []}
        for seed in range(flights):
            field = grow_field([plot], seed, patchiness)
            truth = field.true_density(plot)
            drifts = np.random.default_rng(seed).normal(0, drift, (rows * per_row, 2))
            for pitch, found in outcomes.items():
                shots = fly([plot], rows, per_row, pitch=pitch)
                got = perfect_survey(field, shots, drifts=drifts).plots[0]
                held = got.low <= truth <= got.high
                found.append((got.density / truth - 1, held, (got.high - got.low) / 2 / truth))
        for pitch, found in outcomes.items():
            errors, held, widths = np.array(found).T
            print(
                f"{name:34}{pitch:4}°{errors.mean():+8.1%}{np.abs(errors).mean():10.1%}"
                f"{np.abs(errors).max():11.1%}{held.mean():7.0%}{widths.mean():10.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
