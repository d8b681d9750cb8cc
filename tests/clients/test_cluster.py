"""redis-py's cluster client against `cluster-enabled single`."""

import os
import unittest

from redis.cluster import RedisCluster
from redis.exceptions import ClusterCrossSlotError

from support import HOST, PATIENCE

PORT = int(os.environ.get("CLUSTER_PORT", 0))


@unittest.skipUnless(PORT, "there is no cluster")
class Resp2(unittest.TestCase):
    protocol = 2

    def setUp(self):
        self.redis = RedisCluster(HOST, PORT, protocol=self.protocol, socket_timeout=PATIENCE)
        self.addCleanup(self.redis.close)
        self.redis.flushall()

    def test_discovery(self):
        self.assertEqual([node.name for node in self.redis.get_primaries()], [f"{HOST}:{PORT}"])
        self.assertEqual(self.redis.cluster_info()["cluster_state"], "ok")
        self.assertEqual(self.redis.cluster_nodes()[f"{HOST}:{PORT}"]["slots"], [["0", "16383"]])
        self.assertEqual(len(self.redis.cluster_shards()), 1)
        for key in ["a", "{user}:1", "{}x", "é{{é}}"]:
            self.assertEqual(self.redis.cluster_keyslot(key), self.redis.keyslot(key))

    def test_keys_in_many_slots(self):
        pipeline = self.redis.pipeline()
        for number in range(100):
            pipeline.set(number, number)
        self.assertEqual(pipeline.execute(), [True] * 100)
        self.assertEqual(self.redis.mget_nonatomic(1, 2), [b"1", b"2"])
        self.assertEqual(len(set(self.redis.scan_iter())), 100)

    def test_transactions_and_scripts_in_one_slot(self):
        transaction = self.redis.pipeline(transaction=True)
        self.assertEqual(transaction.incr("{u}a").incr("{u}b").execute(), [1, 1])
        self.assertEqual(
            self.redis.eval("return redis.call('incr', KEYS[2])", 2, "{u}a", "{u}b"), 2
        )

    def test_the_server_refuses_to_cross_slots(self):
        node = self.redis.get_redis_connection(self.redis.get_default_node())
        self.assertRaises(ClusterCrossSlotError, node.mget, "a", "b")


class Resp3(Resp2):
    protocol = 3
