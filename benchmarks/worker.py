"""A process that sets one measurement up, then takes it whenever it is asked to."""

import json
import os
import subprocess
import sys
from pathlib import Path


def serve(jobs):
    # Libraries print, so answers keep standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    measure = jobs[sys.argv[1]](**json.loads(sys.argv[2]))
    print("{}", file=answers)
    for _ in sys.stdin:
        result = measure()
        # Not `getrusage`, whose peak includes the parent's memory before `exec`.
        peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        megabytes = int(peak) / 1024
        print(json.dumps({**result, "megabytes": megabytes}), file=answers)


class Worker:
    def __init__(self, python, script, job, log, **options):
        command = [python, Path(__file__).with_name(script), job, json.dumps(options, default=str)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with log.open("a") as file:
            self._process = subprocess.Popen(command, stderr=file, cwd=log.parent, **pipes)
        self._log = log
        self._answer()

    def __call__(self):
        print(file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self):
        line = self._process.stdout.readline()
        if not line:
            sys.exit(self._log.read_text()[-3000:])
        return json.loads(line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()
