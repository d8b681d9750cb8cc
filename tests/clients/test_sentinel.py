"""The real Sentinel fails over between two servers, while a client keeps writing."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import redis
from redis.sentinel import Sentinel

from support import HOST, PATIENCE, Check


class Failover(Check):
    def start(self, program, settings):
        """Returns a new process and its port."""
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        directory = self.enterContext(tempfile.TemporaryDirectory())
        file = Path(directory, "settings.conf")
        file.write_text(f"bind {HOST}\nport {port}\ndir {directory}\nlogfile log\n{settings}\n")
        return self.run_process([program, file]), port

    def run_process(self, arguments):
        process = subprocess.Popen(arguments)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def attempt(self, port, *command):
        """The reply, or None while the server cannot give one."""
        try:
            with redis.Redis(HOST, port, protocol=2, retry=None, socket_timeout=PATIENCE) as client:
                return client.execute_command(*command)
        except redis.RedisError:
            return None

    def test_no_confirmed_write_is_lost_and_the_old_primary_comes_back_as_a_replica(self):
        server = os.environ["SERVER"]
        primary, first = self.start(server, "save ''")
        _, second = self.start(server, f"save ''\nreplicaof {HOST} {first}")
        self.eventually(lambda: (self.attempt(second, "ROLE") or [0] * 4)[3], b"connected")
        _, watcher = self.start(
            os.environ["REDIS_SENTINEL"],
            f"sentinel monitor main {HOST} {first} 1\n"
            # Sentinel may take a second to connect to the new primary, and counts that as silence.
            "sentinel down-after-milliseconds main 2500\n"
            "sentinel failover-timeout main 3000",
        )
        self.eventually(lambda: self.attempt(watcher, "PING"), True)
        sentinel = Sentinel([(HOST, watcher)], socket_timeout=PATIENCE)
        self.addCleanup(sentinel.sentinels[0].close)
        self.eventually(lambda: sentinel.discover_slaves("main"), [(HOST, second)])
        self.eventually(
            lambda: sentinel.sentinels[0].sentinel_slaves("main")[0]["master-link-status"], "ok"
        )
        client = sentinel.master_for("main", protocol=2)
        self.addCleanup(client.close)

        confirmed = []

        def write(number):
            try:
                _, replicas = (
                    client.pipeline(transaction=False)
                    .sadd("written", number)
                    .wait(1, 100)
                    .execute()
                )
            except redis.RedisError:
                return False
            if replicas == 1:
                confirmed.append(number)
            return True

        for number in range(200):
            if number == 190:
                primary.kill()
            self.eventually(lambda number=number: write(number), True)
        self.assertEqual(sentinel.discover_master("main"), (HOST, second))
        self.assertGreater(len(confirmed), 100)
        self.assertTrue(all(client.smismember("written", confirmed)))

        primary.wait()
        self.run_process(primary.args)
        self.eventually(lambda: (self.attempt(first, "ROLE") or [0])[0], b"slave")
        self.eventually(lambda: self.attempt(first, "SCARD", "written"), client.scard("written"))
        self.assertIn(f"replicaof {HOST} {second}", primary.args[1].read_text())
