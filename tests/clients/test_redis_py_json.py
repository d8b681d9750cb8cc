import redis

from support import Check


class Resp2(Check):
    protocol = 2

    def test_a_document_comes_back_as_it_was_set(self):
        json = self.redis.json()
        document = {"name": "é\n", "n": [1, 1.0, 2**63], "on": True, "none": None}
        self.assertTrue(json.set("a", "$", document))
        self.assertIsNone(json.set("a", "$", {}, nx=True))
        self.assertEqual(json.get("a", "$"), [document])
        self.assertTrue(json.mset([("a", "$.on", False), ("b", "$", {"on": 1})]))
        self.assertEqual(json.mget(["a", "b", "missing"], "$.on"), [[False], [1], None])

    def test_a_document_is_changed_in_place(self):
        json = self.redis.json()
        json.set("k", "$", {"n": 1, "s": "a", "on": True, "list": [1], "old": 0})
        self.assertEqual(json.numincrby("k", "$.n", 1.5), [2.5])
        self.assertEqual(json.strappend("k", "b", "$.s"), [2])
        self.assertEqual(json.toggle("k", "$.on"), [0])
        self.assertEqual(json.arrappend("k", "$.list", 2, 3), [3])
        self.assertEqual(json.arrindex("k", "$.list", 3), [2])
        self.assertEqual(json.delete("k", "$.list[?(@<3)]"), 2)
        self.assertTrue(json.merge("k", "$", {"old": None}))
        self.assertEqual(json.get("k", "$"), [{"n": 2.5, "s": "ab", "on": False, "list": [3]}])
        self.assertEqual(json.objlen("k"), 4)
        self.assertRaisesRegex(redis.ResponseError, "Path does not exist", json.get, "k", ".old")


class Resp3(Resp2):
    protocol = 3
