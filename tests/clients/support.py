"""What the Python checks share. `.ci/clients` starts the server and names its port."""

import os
import time
import unittest

import redis

HOST = "127.0.0.1"
PORT = int(os.environ["SERVER_PORT"])
URL = f"redis://{HOST}:{PORT}/0"
# In seconds. Reached only by a check that is failing.
PATIENCE = 30


class Check(unittest.TestCase):
    """Each test begins with an empty server, and a client for it in `self.redis`."""

    # None leaves it to redis-py.
    protocol = None

    def setUp(self):
        self.redis = self.connect()
        self.redis.flushall()

    def connect(self, **options):
        client = redis.Redis(HOST, PORT, protocol=self.protocol, socket_timeout=PATIENCE, **options)
        self.addCleanup(client.close)
        return client

    def eventually(self, probe, expected):
        deadline = time.monotonic() + PATIENCE
        while (actual := probe()) != expected and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(actual, expected)
