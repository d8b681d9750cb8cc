from support import Check


class Sketches(Check):
    protocol = 2

    def test_bloom_filter(self):
        bloom = self.redis.bf()
        bloom.reserve("k", 0.01, 100)
        self.assertEqual(bloom.madd("k", "a", "a"), [1, 0])
        self.assertEqual(bloom.info("k").insertedNum, 1)

    def test_cuckoo_filter_is_copied_in_chunks(self):
        cuckoo = self.redis.cf()
        self.assertEqual(cuckoo.insert("k", ["a", "a", "b"], capacity=100), [1, 1, 1])
        self.assertEqual(cuckoo.delete("k", "b"), 1)
        cursor, chunk = cuckoo.scandump("k", 0)
        while cursor:
            cuckoo.loadchunk("copy", cursor, chunk)
            cursor, chunk = cuckoo.scandump("k", cursor)
        self.assertEqual([cuckoo.count("copy", item) for item in "ab"], [2, 0])
        self.assertEqual(cuckoo.info("copy").bucketNum, 64)

    def test_count_min(self):
        sketch = self.redis.cms()
        sketch.initbyprob("k", 0.01, 0.01)
        self.assertEqual(sketch.incrby("k", ["a", "b"], [3, 4]), [3, 4])
        sketch.merge("k", 1, ["k"], ["2"])
        self.assertEqual(sketch.query("k", "a", "c"), [6, 0])
        self.assertEqual(sketch.info("k").depth, 7)

    def test_top_k(self):
        top = self.redis.topk()
        top.reserve("k", 2, 50, 4, 0.9)
        self.assertEqual(top.incrby("k", ["a", "b", "c"], [1, 5, 3]), [None, None, "a"])
        self.assertEqual(top.list("k", withcount=True), ["b", 5, "c", 3])
        self.assertEqual(top.info("k").k, 2)

    def test_t_digest(self):
        digest = self.redis.tdigest()
        digest.create("k", 100)
        digest.add("k", [4, 1, 3, 2, 5])
        self.assertEqual(digest.quantile("k", 0, 0.5, 1), [1, 3, 5])
        self.assertEqual(digest.rank("k", 0, 3), [-1, 2])
        self.assertEqual(digest.info("k").compression, 100)
