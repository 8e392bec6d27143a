"""`--ray`, on a cluster of one machine that is reached over loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import earmark as library
from earmark.writers.report import Report
from tests.cli.labelling import SAMPLE, earmark, start, wait_until, write_archive

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Ray's clusters need POSIX")
FILES = 90


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def environment():
    # The paths of Ray's sockets must be short.
    with (
        tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home,
        socket.socket() as deaf,
    ):
        deaf.bind(("127.0.0.1", 0))
        # Without this file, Ray asks cloud providers' metadata services where it runs, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        on_loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
        # It also reports that they are off.
        on_loopback["RAY_USAGE_STATS_REPORT_URL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        on_loopback["no_proxy"] = "*"
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        yield os.environ | on_loopback | token | {"HOME": home, "RAY_TMPDIR": home}


@pytest.fixture(scope="module")
def cluster(environment):
    port = free_port()
    options = f"--port={port} --node-ip-address=127.0.0.1 --num-cpus=2 --num-gpus=0 --object-store-memory=100000000"
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block", "--include-dashboard=false"]
    settings = {"env": environment | {"PYTHONUNBUFFERED": "1"}, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    head = psutil.Popen([*command, *options.split()], **settings)
    try:
        said = b""
        while b"Ray runtime started" not in said:
            line = head.stdout.readline()
            assert line, said.decode()
            said += line
        yield head, f"127.0.0.1:{port}"
    finally:
        for process in [*head.children(recursive=True), head]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        head.wait()


def labellers(head):
    found = []
    for process in head.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * any("label_lots" in part for part in process.cmdline())
    return found


def test_ray_resumes_a_local_run_and_outlives_a_killed_worker(cluster, environment, tmp_path):
    head, address = cluster
    archive = write_archive(tmp_path / "archive", FILES)
    (archive / "corrupt.wav").write_text("no sound")
    expected = earmark("label", archive, "-f", "jsonl", "--threads", 1, status=1).stdout
    call = ("label", archive, "-o", tmp_path / "out.jsonl")

    earmark("label", archive / "part0", *call[2:])
    process = start(*call, "--ray", address, env=environment, text=True)
    wait_until(lambda: labellers(head))[0].kill()
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout) == (1, ""), stderr
    assert all(
        part in stderr for part in ("earmark: resuming", "worker died", f"earmark: 1 of {FILES + 1} files failed")
    )
    assert (tmp_path / "out.jsonl").read_text() == expected
    assert f"resuming: {FILES} of" in earmark(*call, status=1).stderr


def test_a_machine_without_the_bundle_gets_it_with_the_job(bundles, monkeypatch, tmp_path):
    from earmark.archive import cluster

    folder = shutil.copytree(bundles["bursts"], tmp_path / "bursts")
    model = library.load(folder)
    monkeypatch.setattr(cluster.ray, "put", lambda contents: contents)
    monkeypatch.setattr(cluster.ray, "get", lambda contents: contents)
    parcel, expected = cluster.Parcel.of(model, on_gpu=False), model.label(SAMPLE)
    shutil.rmtree(folder)
    assert parcel.open().label(SAMPLE) == expected


def test_a_file_that_kills_every_worker_fails_alone(monkeypatch):
    from earmark.archive import cluster

    def run(file):
        if file == __file__:
            raise SystemExit
        return Report(file, error="read")

    monkeypatch.setattr(cluster.ray, "get", lambda value: value)
    monkeypatch.setattr(cluster, "_opened", {"run": SimpleNamespace(run=run)})
    attempts = SimpleNamespace(add=SimpleNamespace(remote=cluster.Attempts().add))
    batch = {"lot": [json.dumps(list(enumerate([str(SAMPLE), __file__, "elsewhere.wav"])))]}
    for _ in range(1 + cluster.MOST_DEATHS):
        with pytest.raises(SystemExit):
            cluster.label_lots(batch, "run", [], {}, attempts)
    read, crashed, unseen = cluster.label_lots(batch, "run", [], {}, attempts)["report"]
    assert ("read" in read, "crashed" in crashed, "same path" in unseen) == (True, True, True)


def test_an_address_with_no_cluster_gets_one_line(environment):
    address = f"127.0.0.1:{free_port()}"
    process = start("label", SAMPLE, "--ray", address, env=environment, text=True)
    stderr = process.communicate(timeout=60)[1]
    assert (process.returncode, stderr.count("\n")) == (1, 1), stderr
    assert stderr.startswith(f"earmark: cannot join Ray at {address}")
