import redis
from redis.cache import CacheConfig
from redis.exceptions import LockNotOwnedError

from support import PATIENCE, Check


class Resp2(Check):
    protocol = 2

    def test_data_types(self):
        client = self.redis
        client.set("string", b"\xff\x00", ex=1000)
        client.hset("hash", mapping={"a": 1, "b": 2})
        client.sadd("set", "x", "y")
        client.zadd("zset", {"x": 1.5})
        client.rpush("list", 3, 1, 2)
        self.assertEqual(client.mget("string", "missing"), [b"\xff\x00", None])
        self.assertAlmostEqual(client.ttl("string"), 1000, delta=PATIENCE)
        self.assertEqual(client.hgetall("hash"), {b"a": b"1", b"b": b"2"})
        self.assertEqual(client.smembers("set"), {b"x", b"y"})
        self.assertEqual(client.zscore("zset", "x"), 1.5)
        self.assertEqual(client.sort("list", desc=True), [b"3", b"2", b"1"])
        self.assertEqual(len(set(client.scan_iter(count=1))), 5)
        self.assertRaisesRegex(redis.ResponseError, "WRONGTYPE", client.incr, "hash")

    def test_a_transaction_fails_if_a_watched_key_changes(self):
        with self.redis.pipeline() as transaction:
            transaction.watch("n")
            self.connect().set("n", 5)
            transaction.multi()
            self.assertRaises(redis.WatchError, transaction.incr("n").execute)
        self.assertEqual(self.redis.pipeline().incr("n").get("n").execute(), [6, b"6"])

    def test_publish_and_subscribe(self):
        with self.redis.pubsub() as subscriber:
            subscriber.psubscribe("news.*")
            self.assertEqual(subscriber.get_message(timeout=PATIENCE)["type"], "psubscribe")
            self.assertEqual(self.redis.publish("news.art", "hello"), 1)
            message = subscriber.get_message(timeout=PATIENCE)
        self.assertEqual((message["channel"], message["data"]), (b"news.art", b"hello"))

    def test_a_script_is_loaded_again_after_a_flush(self):
        double = self.redis.register_script("return 2 * ARGV[1]")
        self.assertEqual(double(args=[4]), 8)
        self.redis.script_flush()
        self.assertEqual(double(args=[5]), 10)

    def test_only_its_owner_can_extend_or_release_a_lock(self):
        first, second = (self.redis.lock("lock", timeout=1000, blocking=False) for _ in range(2))
        self.assertTrue(first.acquire())
        self.assertFalse(second.acquire())
        first.extend(1000)
        self.assertGreater(self.redis.ttl("lock"), 1000)
        self.redis.pexpire("lock", 1)
        self.eventually(second.acquire, True)
        self.assertRaises(LockNotOwnedError, first.release)
        second.release()
        self.assertFalse(second.locked())

    def test_bloom_filter(self):
        bloom = self.redis.bf()
        self.assertTrue(bloom.create("seen", 0.001, 1000))
        self.assertEqual(bloom.madd("seen", "a", "b", "a"), [1, 1, 0])
        self.assertEqual(bloom.mexists("seen", "b", "c"), [1, 0])
        self.assertEqual(bloom.card("seen"), 2)
        cursor, chunk = bloom.scandump("seen", 0)
        while cursor:
            bloom.loadchunk("copy", cursor, chunk)
            cursor, chunk = bloom.scandump("seen", cursor)
        self.assertEqual(bloom.mexists("copy", "b", "c"), [1, 0])


class Resp3(Resp2):
    protocol = 3

    def test_the_client_side_cache_serves_reads_until_the_key_changes(self):
        cached = self.connect(cache_config=CacheConfig())

        def value_and_reads_at_the_server():
            self.redis.config_resetstat()
            return cached.get("k"), self.redis.info("stats")["keyspace_hits"]

        for cause, change, changed in [
            ("a write", lambda: self.redis.set("k", "new"), b"new"),
            ("a script", lambda: self.redis.eval("redis.call('set', 'k', 'lua')", 0), b"lua"),
            ("expiry", lambda: self.redis.pexpire("k", 1), None),
            ("a flush", self.redis.flushall, None),
        ]:
            with self.subTest(cause):
                self.redis.set("k", "old")
                self.eventually(value_and_reads_at_the_server, (b"old", 0))
                change()
                self.eventually(lambda: cached.get("k"), changed)
