import csv
import json
import re
import shutil

import pytest
from typer.testing import CliRunner

from leafscope.cli.main import app
from leafscope.training.comparing import ideas_of, networks_to_compare


def test_an_ablations_rows_tick_their_ideas():
    rows = [ideas_of(name, "tsdet-uav") for name in networks_to_compare([], "tsdet-uav", False)]
    assert [sum(row.values()) for row in rows] == [0, 1, 2, 3]
    assert rows[2] == {"C2PSA-BI": True, "CARAFE": True, "LSCD": False}


def test_the_table_has_classes_conditions_and_one_size_a_row(trained, shapes, tmp_path):
    network = json.loads((trained / "run.json").read_text())["request"]["network"]
    plan = json.loads((trained / "run.json").read_text())
    plan["request"]["seed"] = 0
    run = shutil.copytree(trained, tmp_path / network / "seed-0")
    (run / "run.json").write_text(json.dumps(plan))
    lights = "".join(f"test{n}.png,{'sun' if n < 5 else 'shade'}\n" for n in range(12))
    (tmp_path / "by.csv").write_text(f"image,light\n{lights}")
    command = ["compare", shapes, "--network", network, "--by", tmp_path / "by.csv"]
    shown = CliRunner().invoke(
        app, [*map(str, command), "--out", str(tmp_path)], env={"COLUMNS": "80"}
    )

    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    by_class = float(row["ap50 disc"]) + float(row["ap50 square"])
    assert by_class / 2 == pytest.approx(float(row["map50"]))
    assert len([key for key in row if re.match("map50 .*(sun|shade)", key)]) == 2
    assert float(row["gflops_at_size"]) == pytest.approx(float(row["gflops"]) / 100)
    assert (row["size"], row["epochs"]) == ("64", "20.0")
    assert f"{int(row['parameters']):,}" in shown.stdout, shown.output
    assert "12 photos of test. Input size: 64 px. Epochs: 20." in shown.stdout
