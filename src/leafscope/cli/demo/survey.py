"""The survey's demo: a simulated flight over three plots, from photos to the report."""

from dataclasses import replace
from pathlib import Path

from leafscope.cli.output import progress_bar, show, show_table
from leafscope.cli.survey.output import interval, tenths
from leafscope.core.outputs import new_folder
from leafscope.geo.boundaries import read_plots
from leafscope.inference.detector import Detector
from leafscope.records.store import open_store
from leafscope.simulate.flight import FULL_FRAME, Field, Patch, Shot, fly, grow_field
from leafscope.simulate.flight_photos import write_boundaries, write_photos
from leafscope.survey.output.density_map import VERDICT_WORDS
from leafscope.survey.output.report import REPORT, claim_folder, headline, write_outputs
from leafscope.survey.run import Setup, Source, Survey
from leafscope.survey.settings import Scale

_PLOTS = (
    Patch("Riverside", 0, 0, 5, 6, density=24),
    Patch("Hilltop", 6, 0, 11, 6, density=82),
    Patch("Old grove", 12, 0, 17, 6, density=56),
)
HEIGHT = 1.5
_QUICK_FRAME = (2736, 1824)


def plan_flight() -> tuple[Field, list[Shot]]:
    field = grow_field(_PLOTS, seed=1, patchiness=0.1)
    shots = fly(_PLOTS, rows=3, per_row=2, height=HEIGHT, size=_QUICK_FRAME)
    shots[0] = replace(shots[0], size=FULL_FRAME)
    return field, shots


def demo_survey(parent: Path) -> None:
    """Write to a new folder `survey` in `parent`."""
    out = new_folder(parent / "survey")
    show(f"The survey: a simulated flight, {HEIGHT} m above three plots of drawn tea.")
    field, shots = plan_flight()
    write_boundaries(out / "boundaries.geojson", field)
    setup = Setup(Scale(height=HEIGHT), plots=read_plots(out / "boundaries.geojson"))

    # Its own store keeps simulated plots out of the user's history.
    with open_store(out / "records.sqlite") as store:
        survey = Survey(store, Source(out / "photos"), Detector("demo-shoots"), setup)
        truths = {}
        with progress_bar() as bar:
            photos = write_photos(out / "photos", field, shots)
            for path, truth in bar.track(photos, len(shots), description="Flying and counting"):
                next(survey.add([path]))
                truths[path] = truth
        result = survey.result()
        survey.record(result)
        folder = claim_folder(survey, out)
        write_outputs(folder, survey, result)

    readings = [photo.reading for photo in result.photos]
    show_table(
        ("simulated photo", "pixels", "counted", "true"),
        (
            (r.name, f"{r.metadata.width}×{r.metadata.height}", len(r.found), truths[r.path])
            for r in readings
        ),
    )
    true_density = {plot.name: field.true_density(plot) for plot in _PLOTS}
    show("")
    show_table(
        ("simulated plot", "shoots/m²", "95% interval", "true", "verdict"),
        (
            (
                plot.name,
                tenths(plot.estimate.density),
                interval(plot),
                tenths(true_density[plot.name]),
                VERDICT_WORDS[plot.estimate.verdict],
            )
            for plot in result.plots
        ),
    )
    show(f"{headline(result)} Open the report: {folder / REPORT}")
