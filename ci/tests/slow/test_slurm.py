"""The job array's template, on a one-node Slurm of this test's own, on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess

import pytest

from driver import CROSSWIRE, ROOT, wait_until, write_case

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MpiDefault=none
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def slurm(tmp_path_factory):
    assert shutil.which("slurmctld"), "install slurmctld, slurmd, slurm-client and munge"
    folder = tmp_path_factory.mktemp("slurm")
    facts = {"host": socket.gethostname().split(".")[0], "user": getpass.getuser()}
    ports = free_port(), free_port()
    (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, ports=ports, **facts))
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    variables = os.environ | {"SLURM_CONF": str(folder / "slurm.conf"), "CROSSWIRE": CROSSWIRE}
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    daemons = [
        subprocess.Popen(
            ["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files]
        )
    ]
    try:
        wait_until((folder / "munge.socket").exists)
        daemons += [
            subprocess.Popen([name, "-D"], env=variables) for name in ("slurmctld", "slurmd")
        ]
        state = ["sinfo", "--noheader", "--format=%t"]
        wait_until(
            lambda: b"idle" in subprocess.run(state, env=variables, capture_output=True).stdout
        )
        yield variables
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_the_array_is_merged_and_a_run_with_no_reports_is_refused(slurm, tmp_path):
    for name in "abcdef":
        write_case(tmp_path, name, f"assert {name != 'c'}")
    out = tmp_path / "a 100% folder"
    command = [ROOT / "ci/templates/slurm.sh", "3", out, "mine", "--cases", tmp_path]
    done = subprocess.run(command, env=slurm, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1, done.stdout + done.stderr
    summary = json.loads((out / "report.json").read_text())["summary"]
    assert (summary["pass"], summary["fail"]) == (5, 1)

    assert subprocess.run([*command, "--bogus"], env=slurm, timeout=300).returncode == 2
    assert not (out / "report.json").exists()
