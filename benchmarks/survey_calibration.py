"""Count error on the tea-shoots test cameras, before and after `survey calibrate`.

Each photo is corrected by a calibration on the other photos of its camera, never on itself.
Run: python -m benchmarks.survey_calibration [MODEL] [FOLDER]
"""

import sys
from itertools import groupby
from pathlib import Path

import numpy as np

from leafscope.inference.detector import Detector
from leafscope.survey.calibration import calibrate
from leafscope.survey.settings import Scale


def main(model: str = "tea-shoots", folder: str = "../shared/data/tea-shoots/test") -> None:
    detector = Detector(model)
    rows = []
    print(f"{'photo':32}labelled   counted   corrected")
    photos = sorted(Path(folder, "images").glob("*.jpg"))
    for camera, own in groupby(photos, lambda path: path.name.partition("_")[0]):
        labels = {path: Path(folder, "labels", f"{path.stem}.txt").read_text() for path in own}
        counts = {path: len(text.strip().splitlines()) for path, text in labels.items()}
        # These cameras' ground scale is unknown, so the photos are not resampled.
        whole = calibrate(counts, detector, Scale())
        for photo in whole.photos:
            others = tuple(other for other in whole.photos if other is not photo)
            factor = whole.model_copy(update={"photos": others}).count_error().factor
            rows.append((photo.yours, photo.counted, factor * photo.counted))
            print(f"{photo.image:32}{photo.yours:8}{photo.counted:10}{rows[-1][2]:12.0f}")
        print(
            "camera {}: factor {factor:.2f} ({low:.2f} to {high:.2f}), count error "
            "{count_error_before:.2f} before, {count_error_after:.2f} after".format(
                camera, **whole.as_json()
            )
        )
    labelled, *estimates = np.array(rows).T
    before, after = np.abs(estimates - labelled).sum(axis=1) / labelled.sum()
    print(f"all {len(rows)} photos: count error {before:.2f} before, {after:.2f} after")


if __name__ == "__main__":
    main(*sys.argv[1:])
