import redis

from support import Check


class TimeSeries(Check):
    protocol = 2

    def test_samples_and_a_rule(self):
        series = self.redis.ts()
        series.create("raw", retention_msecs=9000, labels={"room": "a"}, duplicate_policy="sum")
        series.create("sums")
        series.createrule("raw", "sums", "sum", 10)
        self.assertEqual(series.madd([("raw", 1, 0.5), ("raw", 1, 1), ("raw", 12, 2)]), [1, 1, 12])
        self.assertEqual(series.incrby("raw", 3, timestamp=15), 15)
        self.assertEqual(series.range("sums", "-", "+", latest=True), [(0, 1.5), (10, 7.0)])
        self.assertEqual(series.delete("raw", 13, 20), 1)
        self.assertEqual(series.get("raw"), (12, 2.0))
        info = series.info("raw")
        self.assertEqual((info.total_samples, info.labels), (2, {"room": "a"}))
        self.assertRaisesRegex(redis.ResponseError, "does not exist", series.get, "missing")

    def test_queries_by_label(self):
        series = self.redis.ts()
        for key, value in [("a", 1), ("b", 4)]:
            series.add(key, 5, value, labels={"kind": "t"})
        self.assertEqual(series.queryindex(["kind=t"]), ["a", "b"])
        self.assertEqual(series.mget(["kind=t"]), [{"a": [{}, 5, 1.0]}, {"b": [{}, 5, 4.0]}])
        groups = series.mrange("-", "+", ["kind=t"], groupby="kind", reduce="avg")
        self.assertEqual(groups, [{"kind=t": [{}, [(5, 2.5)]]}])
