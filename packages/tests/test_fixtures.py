"""The wheel, as a project that has installed it uses it."""

import os
import signal
import socket
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest
import redis

import ruddle


@pytest.mark.parametrize("ruddle_settings", [{}, {"requirepass": "p@ss word"}])
def test_each_test_gets_a_fresh_server_with_a_clock(ruddle_server: ruddle.Server) -> None:
    client = redis.Redis.from_url(ruddle_server.url)
    assert client.incr("runs") == 1
    ruddle_server.freeze_clock()
    client.set("session", "ada", ex=3600)
    ruddle_server.advance_clock(timedelta(seconds=3599))
    assert client.ttl("session") == 1
    ruddle_server.advance_clock(timedelta(seconds=1))
    assert client.get("session") is None
    ruddle_server.resume_clock()
    with pytest.raises(ruddle.ServerError):
        ruddle_server.advance_clock(timedelta(seconds=-1))


def test_a_cluster_serves_every_slot(ruddle_cluster: ruddle.Cluster) -> None:
    client = redis.RedisCluster.from_url(ruddle_cluster.url)
    assert [client.incr(f"key{number}") for number in range(20)] == [1] * 20
    assert len(ruddle_cluster.ports) == 3


def test_a_bad_setting_is_explained() -> None:
    with pytest.raises(ruddle.ServerError, match="maxmemory"):
        ruddle.Server({"maxmemory": "plenty"})


def test_the_program_is_on_the_path() -> None:
    assert ruddle.program() == Path(sys.prefix, "bin", "ruddle").resolve()
    assert subprocess.check_output([ruddle.program(), "--version"]).startswith(b"ruddle ")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_stopping_ends_the_server() -> None:
    with ruddle.Server() as server:
        assert is_listening(server.port)
    assert not is_listening(server.port)
    server.stop()


@pytest.mark.parametrize("kind", ["Server", "Cluster"])
def test_nothing_outlives_a_killed_runner(kind: str, tmp_path: Path) -> None:
    script = f"import ruddle; it = ruddle.{kind}(); print(it.port, flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        start_new_session=True,
    ) as runner:
        assert runner.stdout
        port = int(runner.stdout.readline())
        assert is_listening(port)
        os.killpg(runner.pid, signal.SIGKILL)
    deadline = time.monotonic() + 20
    while is_listening(port) or any(tmp_path.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
