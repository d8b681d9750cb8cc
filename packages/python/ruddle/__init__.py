"""Real Ruddle servers for tests. None outlives the process that started it."""

from __future__ import annotations

import os
import socket
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from importlib import metadata
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

__all__ = ["Cluster", "Server", "ServerError", "Settings", "program"]

Settings = Mapping[str, str | int]
"""Directives of redis.conf, such as `{"maxmemory": "8mb"}`."""

_HOST = "127.0.0.1"
_READY = "Ready to accept connections"
_PATIENCE_SECONDS = 30
_PORT_ATTEMPTS = 5
_Self = TypeVar("_Self", bound="_Process")


class ServerError(RuntimeError):
    """The server did not start, or refused a command."""


def program() -> Path:
    """The `ruddle` that this package installed, whether or not it is on the path."""
    files = metadata.files("ruddle") or []
    return next(Path(file.locate()).resolve() for file in files if file.name == "ruddle")


class _Process:
    host = _HOST
    port: int

    def __init__(self, arguments: list[str], settings: Settings) -> None:
        self._password = str(settings.get("requirepass", ""))
        flags = [word for name, value in settings.items() for word in (f"--{name}", str(value))]
        self._supervisor = subprocess.Popen(
            ["/bin/sh", Path(__file__).with_name("supervise.sh"), program(), *arguments, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            env={name: text for name, text in os.environ.items() if not name.startswith("RUDDLE_")},
            # A signal to the runner's whole group must leave the supervisor to clean up.
            start_new_session=True,
        )
        self._log: list[str] = []
        self._ready_line = ""
        self._is_settled = threading.Event()
        threading.Thread(target=self._read_log, daemon=True).start()
        self._is_settled.wait(_PATIENCE_SECONDS)
        if not self._ready_line:
            self.stop()
            raise ServerError(f"Ruddle did not start:\n{''.join(self._log)}")

    def _read_log(self) -> None:
        assert self._supervisor.stdout
        with self._supervisor.stdout as output:
            for line in output:
                if not self._ready_line:
                    self._log.append(line.decode(errors="replace"))
                    if _READY in self._log[-1]:
                        self._ready_line = self._log[-1]
                        self._is_settled.set()
        self._is_settled.set()

    @property
    def url(self) -> str:
        """The address as client libraries take it, with the password if there is one."""
        login = f":{quote(self._password, safe='')}@" if self._password else ""
        return f"redis://{login}{self.host}:{self.port}"

    def stop(self) -> None:
        """Ends the server and deletes its files. A second call does nothing."""
        lifeline = self._supervisor.stdin
        if lifeline and not lifeline.closed:
            # Closing alone would not do: a forked worker may hold the pipe too.
            with lifeline, suppress(BrokenPipeError):
                lifeline.write(b"\n")
        self._supervisor.wait()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Server(_Process):
    """An empty server on a free port. It accepts connections when the constructor returns."""

    def __init__(self, settings: Settings | None = None) -> None:
        defaults = {"bind": _HOST, "save": "", "worker-threads": "1", "enable-clock-command": "yes"}
        # Another process may take the port between our finding it and the server's start.
        for attempts_left in reversed(range(_PORT_ATTEMPTS)):
            with socket.create_server((_HOST, 0)) as listener:
                chosen: Settings = {
                    **defaults,
                    "port": listener.getsockname()[1],
                    **(settings or {}),
                }
            self.port = int(chosen["port"])
            try:
                super().__init__([], chosen)
                return
            except ServerError as error:
                if not attempts_left or "in use" not in str(error):
                    raise

    def freeze_clock(self) -> None:
        """Stops the server's clock, so that only `advance_clock` moves it."""
        self._call("CLOCK", "FREEZE")

    def advance_clock(self, span: timedelta) -> None:
        """Moves the clock forward, and returns once the keys that fell due have expired."""
        self._call("CLOCK", "ADVANCE", str(span // timedelta(milliseconds=1)))

    def resume_clock(self) -> None:
        """Lets the clock run on from what it shows."""
        self._call("CLOCK", "RESUME")

    def _call(self, *command: str) -> None:
        login = [("AUTH", self._password)] if self._password else []
        with (
            socket.create_connection((self.host, self.port), _PATIENCE_SECONDS) as connection,
            connection.makefile("rb") as replies,
        ):
            for words in [*login, command]:
                bulks = (f"${len(word.encode())}\r\n{word}\r\n" for word in words)
                connection.sendall(f"*{len(words)}\r\n{''.join(bulks)}".encode())
                if (reply := replies.readline().decode().strip()) != "+OK":
                    raise ServerError(reply.removeprefix("-"))


class Cluster(_Process):
    """A Redis Cluster on free ports. Every slot is served when the constructor returns."""

    def __init__(
        self, settings: Settings | None = None, *, primaries: int = 3, replicas: int = 0
    ) -> None:
        shape = {"port": 0, "primaries": primaries, "replicas": replicas}
        super().__init__(["cluster"], {**shape, **(settings or {})})
        self.ports = [int(port) for port in self._ready_line.split("ports")[-1].split()]
        self.port = self.ports[0]
