"""Drives the real command, on cases that a test writes."""

import contextlib
import dataclasses
import json
import os
import pathlib
import socket
import subprocess
import sys
import tempfile
import textwrap
import time

ROOT = pathlib.Path(__file__).parents[2]
CROSSWIRE = os.environ.get("CROSSWIRE_UNDER_TEST", str(ROOT / "crosswire"))
THIS_PYTHON = "--python", sys.executable
# ci/gpu runs some suites again, with real CUDA.
ON_A_GPU = "CROSSWIRE_TEST_ON_SPLIT" in os.environ


def crosswire(*arguments, **options):
    command = [CROSSWIRE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", **options)


def write_case(folder, name, body, header=""):
    lines = ["/// script", "[tool.crosswire]", 'summary = "A test"', *header.splitlines(), "///"]
    path = folder / "mine" / f"{name}.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"# {line}\n" for line in lines) + textwrap.dedent(body))
    return path


@dataclasses.dataclass
class Run:
    status: int
    console: str
    report: dict

    def __getitem__(self, name):
        (result,) = [r for r in self.report["results"] if r["case"] in (name, f"mine/{name}")]
        return result

    def findings(self, name, severity="error"):
        return [finding for finding in self[name]["findings"] if finding["severity"] == severity]


def run(folder, *arguments, **options):
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    done = crosswire("run", "--json", report, *arguments, **options)
    assert report.exists(), done.stdout + done.stderr
    return Run(done.returncode, done.stdout, json.loads(report.read_text()))


def run_mine(folder, *arguments, **options):
    devices = ("--devices", "split", "--jobs", 4) * ON_A_GPU
    return run(folder, "mine", "--cases", folder, *THIS_PYTHON, *devices, *arguments, **options)


def marked_line(folder, name, marker):
    path = folder.resolve() / "mine" / f"{name}.py"
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if marker in line]
    return f"{path}:{number}"


def is_alive(pid):
    try:
        return ") Z " not in pathlib.Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def processes_with(variable):
    """The names, by pid, of those that started with NAME=VALUE in their environment."""
    found = {}
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(variable) in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def check(folder, *arguments, python=THIS_PYTHON, **options):
    report = folder / "report.json"
    done = crosswire("check", "--json", report, *python, *arguments, cwd=folder, **options)
    assert report.exists(), done.stdout + done.stderr
    return Run(done.returncode, done.stdout, json.loads(report.read_text()))


def run_pytest(folder, *arguments):
    # A record beside the plugin's package stands for its installation.
    record = pathlib.Path(tempfile.mkdtemp(dir=folder), "crosswire_pytest-0.dist-info")
    record.mkdir()
    (record / "METADATA").write_text("Name: crosswire-pytest\nVersion: 0\n")
    (record / "entry_points.txt").write_text("[pytest11]\ncrosswire = crosswire_pytest\n")
    path = f"{ROOT}/harness/pytest_plugin:{record.parent}"
    command = [sys.executable, "-m", "pytest", "--junitxml=out.xml", *arguments]
    variables = os.environ | {"PYTHONPATH": path, "CROSSWIRE_COMMAND": CROSSWIRE}
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
