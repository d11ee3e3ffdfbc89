"""Runs the product as a user does, and reads what the run left."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from support.paths import BIN


@dataclass
class Run:
    code: int
    output: str
    state: Path

    @cached_property
    def folder(self):
        (folder,) = (self.state / "runs").iterdir()
        return folder

    @cached_property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @cached_property
    def rejects(self):
        return [json.loads(line) for line in (self.folder / "rejects.jsonl").read_bytes().splitlines()]

    @property
    def counts(self):
        """Rows read, written and dirty."""
        return self.report["rows_read"], self.report["rows_written"], self.report["rows_dirty"]

    def expect(self, code, *phrases):
        assert self.code == code, self.output
        for phrase in phrases:
            assert phrase in self.output, self.output
        return self


@dataclass
class Started:
    process: subprocess.Popen
    log: Path
    state: Path

    def wait(self, timeout=120):
        try:
            code = self.process.wait(timeout)
        finally:
            self.process.kill()
        return Run(code, self.log.read_text(errors="replace"), self.state)


class Sluice:
    """Each run gets a state folder of its own. A job is a dict, the file's text or bytes, or a Path."""

    def __init__(self, folder):
        self.folder = folder
        self.numbers = itertools.count(1)

    def start(self, job, *flags, env=None, fault=None, datax=False):
        """`fault` is a value of SLUICE_FAULT; `datax` goes through datax.py."""
        home = self.folder / f"run{next(self.numbers)}"
        home.mkdir(parents=True)
        if not isinstance(job, Path):
            text = json.dumps(job, indent=1, ensure_ascii=False) if isinstance(job, dict) else job
            job = home / "job.json"
            job.write_bytes(text.encode() if isinstance(text, str) else text)

        environment = {**os.environ, "SLUICE_STATE_DIR": str(home / "state"), **(env or {})}
        environment["AWS_EC2_METADATA_DISABLED"] = "true"
        if fault:
            environment["SLUICE_FAULT"] = fault
        command = [sys.executable, BIN / "datax.py"] if datax else [BIN / "sluice", "run"]
        with (home / "output").open("wb") as log:
            process = subprocess.Popen(
                [*command, *flags, job],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=environment,
                cwd=home,
            )
        return Started(process, home / "output", Path(environment["SLUICE_STATE_DIR"]))

    def run(self, job, *flags, **options):
        return self.start(job, *flags, **options).wait()

    def command(self, *words, state=None, env=None):
        """Any other command. Without `state`, such commands share one state folder."""
        state = state or self.folder / "state"
        environment = {**os.environ, "SLUICE_STATE_DIR": str(state), **(env or {})}
        environment["AWS_EC2_METADATA_DISABLED"] = "true"
        done = subprocess.run([BIN / "sluice", *words], capture_output=True, env=environment, timeout=120)
        return Run(done.returncode, (done.stdout + done.stderr).decode(), state)

    @contextlib.contextmanager
    def paused(self, job, point, *flags, **options):
        """Starts a run, and holds it at the fault point for the length of the block."""
        started = self.start(job, *flags, fault=f"stop:{point}", **options)
        event = os.waitid(os.P_PID, started.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert event.si_code == os.CLD_STOPPED, started.log.read_text()
        try:
            yield started
        finally:
            started.process.send_signal(signal.SIGCONT)
