from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from leafscope.belt.settings import BeltSettings
from leafscope.cli.settings import with_settings
from leafscope.evaluation.settings import EvaluateSettings
from leafscope.scout.settings import ScoutSettings
from leafscope.survey.settings import SurveySettings
from leafscope.training.settings import TrainSettings


@pytest.mark.parametrize(
    ("kind", "field", "name", "path"),
    [
        *[
            (kind, "model", "tea-shoots", "runs/mine")
            for kind in (BeltSettings, EvaluateSettings, ScoutSettings, SurveySettings)
        ],
        (TrainSettings, "start_from", "tea-shoots", "mine"),
        (TrainSettings, "network", "yolov8n,gam=true", "net.yaml"),
        (EvaluateSettings, "by", "folders", "light.csv"),
        (ScoutSettings, "plots", "folders", "plots.kml"),
    ],
)
def test_a_name_stays_and_a_path_starts_from_the_files_folder(tmp_path, kind, field, name, path):
    others = {"model": "a"} if field == "by" else {}
    for text, meant in (name, name), (path, str(tmp_path / path)):
        (tmp_path / "a.toml").write_text(f'{field} = "{text}"')
        assert str(getattr(kind.load(tmp_path / "a.toml", **others), field)) == meant


def test_a_dot_makes_a_path_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.toml").write_text('model = "./tea-shoots"')
    assert EvaluateSettings.load("a.toml").model == str(Path.cwd() / "tea-shoots")


@pytest.mark.parametrize(("flags", "meant"), [([], "True"), (["--no-thorough"], "False")])
def test_the_command_line_turns_off_what_the_file_turns_on(tmp_path, flags, meant):
    app = typer.Typer()

    @app.command()
    @with_settings(EvaluateSettings)
    def command(settings):
        print(settings.thorough)

    (tmp_path / "a.toml").write_text('model = "tea-shoots"\nthorough = true')
    done = CliRunner().invoke(app, ["--settings", str(tmp_path / "a.toml"), *flags])
    assert done.output.strip() == meant
