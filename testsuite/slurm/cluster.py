#!/usr/bin/env python3
"""Start a Slurm of one node on loopback, and tune a project through it with no GPU."""

from __future__ import annotations

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

SKIPPED = 77
NAMES = ("first", "second", "third")
KERNEL = """__global__ void NAME(int *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += 3;
}
void run_NAME(int *x, int n) { NAME<<<(n + 255) / 256, 256>>>(x, n); }
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def said_by(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 90
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.2)


def configuration(folder: Path) -> str:
    user = getpass.getuser()
    return f"""ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@contextmanager
def cluster(folder: Path) -> Iterator[None]:
    (folder / "slurm.conf").write_text(configuration(folder))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    key = folder / "munge.key"
    key.write_bytes(os.urandom(128))
    key.chmod(0o600)
    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    with ExitStack() as daemons:
        for command in (
            ["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files],
            ["slurmctld", "-D"],
            ["slurmd", "-D", "-N", "localhost"],
        ):
            daemon = daemons.enter_context(subprocess.Popen(command))
            daemons.callback(daemon.terminate)
            wait_until("munged starts", (folder / "munge.socket").exists)
        wait_until("the node is idle", lambda: said_by("sinfo", "--noheader", "--format=%t") == "idle")
        yield


def tuned_in(project: Path) -> list[str]:
    plan = json.loads((project / "warpsmith.plan.json").read_text())
    return [kernel["name"] for source in plan["sources"] for kernel in source["kernels"]]


def check(tool: str, project: Path) -> None:
    project.mkdir()
    for name in NAMES:
        (project / f"{name}.cu").write_text(KERNEL.replace("NAME", name))
    commands = [{"directory": ".", "file": f"{name}.cu", "command": f"nvcc -arch=sm_90 -c {name}.cu"} for name in NAMES]
    (project / "compile_commands.json").write_text(json.dumps(commands))
    tune = [tool, "tune", "--no-gpu", "--slurm"]

    refused = subprocess.run([*tune, "--sbatch=-p none"], cwd=project, capture_output=True, text=True, check=False)
    assert refused.returncode == 1 and "Slurm did not take the job" in refused.stderr, refused

    # The array is held until one of its jobs has been cancelled.
    with subprocess.Popen([*tune, "--sbatch=--hold"], cwd=project, stderr=subprocess.PIPE, text=True) as first:
        wait_until("the array is queued", lambda: said_by("squeue", "--noheader"))
        array = said_by("squeue", "--noheader", "--format=%F")
        subprocess.run(["scancel", f"{array}_2"], check=True)
        subprocess.run(["scontrol", "release", array], check=False)
        said = first.communicate()[1]
    assert first.returncode == 1 and "'second.cu' was not tuned: its job was cancelled" in said, said
    assert tuned_in(project) == ["first", "third"]

    second = subprocess.run(tune, cwd=project, capture_output=True, text=True, check=True)
    assert "waiting for Slurm to tune 1 source" in second.stderr, second
    assert tuned_in(project) == list(NAMES)

    # The program runs in a job too, with its arguments as they were typed.
    words = ["a b", "$(echo c)", "'"]
    program = [sys.executable, "-c", "import sys; open('seen', 'w').write(repr(sys.argv[1:]))", *words]
    third = subprocess.run([*tune[:2], "--slurm", "--sbatch=--gres=none", "--", *program], cwd=project, check=False)
    assert third.returncode == 1, "the program launched no kernel"
    assert (project / "seen").read_text() == repr(words)


def main() -> int:
    os.environ["PATH"] += ":/usr/sbin"
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        print("skipped: Slurm is not installed")
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder, cluster(Path(folder)):
        check(sys.argv[1], Path(folder) / "a project's $HOME")
    return 0


if __name__ == "__main__":
    sys.exit(main())
