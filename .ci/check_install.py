"""Install leafscope as a user would, outside the checkout, and use it with no network.

    python .ci/check_install.py --python python3.10 --least
    python .ci/check_install.py --python python3.14 --from git

It uses nothing but the standard library, and runs on Linux, Windows and macOS.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def least_versions() -> str:
    """Each dependency at the least version that pyproject.toml allows."""
    listed = (ROOT / "pyproject.toml").read_text().partition("dependencies = [")[2].partition("\n]")
    found = re.findall(r'"([\w.-]+)>=([\d.]+)', listed[0])
    return "".join(f"{name}=={version}\n" for name, version in found)


def without_network() -> list[str]:
    """Linux can run a command where only its own loopback exists. Others run it as it is."""
    command = ["unshare", "--net", "--map-root-user"]
    works = shutil.which("unshare") and not subprocess.run([*command, "true"]).returncode
    print("With no network." if works else "This system cannot take the network away.", flush=True)
    return command if works else []


def install(python: str, folder: Path, source: str, *, least: bool) -> Path:
    subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
    scripts = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = [scripts / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
        wanted = str(next(folder.glob("*.whl")))
    (folder / "least.txt").write_text(least_versions() if least else "")
    options = ["--no-compile", "--prefer-binary", "--constraint", folder / "least.txt"]
    subprocess.run([*pip, "install", *options, wanted], check=True)
    return scripts / "leafscope"


def use(leafscope: Path, folder: Path) -> None:
    own = {"LEAFSCOPE_STORE": str(folder / "records.sqlite"), "LEAFSCOPE_CACHE": str(folder / "c")}
    environment = os.environ | own | {"PYTHONPATH": ""}
    offline = without_network()

    def run(*arguments: object) -> str:
        command = [*offline, leafscope, *map(str, arguments)]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    print(run("--version"), end="")
    assert "Pick Hilltop first" in run("demo")
    photo = min(folder.glob("leafscope-demo/survey/photos/*.JPG"))
    for model in ("tea-shoots", "demo-shoots"):
        found = json.loads(run("detect", photo, "--model", model, "--json"))
    assert len(found["detections"]) > 20
    video = folder / "leafscope-demo/scout/simulated-walk.mp4"
    events = map(json.loads, run("scout", video, "--model", "demo-scout", "--json").splitlines())
    assert sum(event["event"] == "leaf" for event in events) > 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--from", dest="source", choices=("wheel", "git"), default="wheel")
    parser.add_argument("--least", action="store_true", help="the least versions allowed")
    asked, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        use(install(asked.python, Path(scratch), asked.source, least=asked.least), Path(scratch))
    print(f"demo, detect and a video run on {asked.python} ({time.monotonic() - began:.0f} s).")


if __name__ == "__main__":
    main()
