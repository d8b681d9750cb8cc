"""redis-py's cluster client against `ruddle cluster`, through a reshard and a failover."""

import os
import subprocess
import time
import unittest

from redis import RedisError
from redis.cluster import RedisCluster
from redis.exceptions import RedisClusterException

from support import HOST, PATIENCE

KEYS = [f"counter:{number}" for number in range(200)]
FLAGS = ["--port", "0", "--bind", HOST, "--cluster-node-timeout", "2000", "--loglevel", "nothing"]


def cli(port, *words):
    command = [os.environ["REDIS_CLI"], "-p", str(port), *words]
    return subprocess.check_output(command, text=True, timeout=PATIENCE).strip()


@unittest.skipUnless(os.environ.get("CLUSTER_PORT"), "there is no cluster")
class Changes(unittest.TestCase):
    def setUp(self):
        server = self.start(os.environ["SERVER"], "cluster", *FLAGS, stdout=subprocess.PIPE)
        self.ports = [int(word) for word in server.stdout.readline().split() if word.isdigit()]
        self.redis = RedisCluster(HOST, self.ports[1], socket_timeout=PATIENCE)
        self.addCleanup(self.redis.close)
        self.rounds = 0

    def start(self, *command, stdout):
        process = self.enterContext(subprocess.Popen(command, stdout=stdout, text=True))
        self.addCleanup(process.kill)
        return process

    def write_until(self, is_done):
        """No increment is lost or made twice, up to and including a round after that."""
        deadline, is_last = time.monotonic() + PATIENCE, False
        while not is_last:
            self.assertLess(time.monotonic(), deadline)
            is_last = is_done()
            self.rounds += 1
            self.assertEqual([self.redis.incr(key) for key in KEYS], [self.rounds] * len(KEYS))

    def is_served(self):
        try:
            return self.redis.mget_nonatomic(KEYS) == [b"%d" % self.rounds] * len(KEYS)
        except (RedisError, RedisClusterException):
            return False

    def test_a_reshard_and_two_failovers(self):
        source, target, _, replica, *_ = self.ports
        self.write_until(lambda: True)
        reshard = self.start(
            *[os.environ["REDIS_CLI"], "--cluster", "reshard", f"{HOST}:{source}", "--cluster-yes"],
            *["--cluster-from", cli(source, "CLUSTER", "MYID")],
            *["--cluster-to", cli(target, "CLUSTER", "MYID"), "--cluster-slots", "300"],
            stdout=subprocess.DEVNULL,
        )
        self.write_until(lambda: reshard.poll() is not None)
        self.assertEqual(reshard.returncode, 0)

        self.assertEqual(cli(replica, "CLUSTER", "FAILOVER"), "OK")
        self.write_until(lambda: "connected" in cli(source, "ROLE"))

        cli(replica, "SHUTDOWN")
        deadline = time.monotonic() + PATIENCE
        while not self.is_served():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)
        self.write_until(lambda: True)
