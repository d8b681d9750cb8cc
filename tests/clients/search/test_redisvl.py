from redisvl.extensions.cache.llm import SemanticCache
from redisvl.extensions.message_history import MessageHistory, SemanticMessageHistory
from redisvl.extensions.router import Route, SemanticRouter
from redisvl.index import SearchIndex
from redisvl.query import (
    AggregateHybridQuery,
    CountQuery,
    FilterQuery,
    HybridQuery,
    TextQuery,
    VectorQuery,
    VectorRangeQuery,
)
from redisvl.query.filter import Geo, GeoRadius, Num, Tag, Text
from redisvl.redis.utils import array_to_buffer
from redisvl.utils.vectorize import CustomVectorizer
from vectorizer import embed

from support import URL, Check

PEOPLE = [
    {"name": "ada", "job": "software engineer", "age": 36, "at": "-0.12,51.5", "v": [1, 0, 0]},
    {"name": "bo-b", "job": "running coach", "age": 20, "at": "2.35,48.85", "v": [0.8, 0.6, 0]},
    {"name": "cy", "job": "civil engineer", "age": 70, "at": "-0.1,51.51", "v": [0, 0, 1]},
]


class Hashes(Check):
    storage, algorithm = "hash", "flat"

    def setUp(self):
        super().setUp()
        vector = {"dims": 3, "distance_metric": "cosine", "algorithm": self.algorithm}
        self.schema = {
            "index": {"name": "people", "prefix": "person", "storage_type": self.storage},
            "fields": [
                {"name": "name", "type": "tag"},
                {"name": "job", "type": "text"},
                {"name": "age", "type": "numeric", "attrs": {"sortable": True}},
                {"name": "at", "type": "geo"},
                {"name": "v", "type": "vector", "attrs": vector},
            ],
        }
        self.index = SearchIndex.from_dict(self.schema, redis_client=self.redis)
        self.index.create()
        self.index.load([self.stored(person) for person in PEOPLE], id_field="name")

    def stored(self, person):
        return person | {"v": array_to_buffer(person["v"], "float32")}

    def names(self, query):
        return [result["name"] for result in self.index.query(query)]

    def test_filters(self):
        for expression, expected in [
            (Tag("name") == ["bo-b", "cy"], ["bo-b", "cy"]),
            (Tag("name") != "ada", ["bo-b", "cy"]),
            ((Num("age") > 20) & (Num("age") <= 36), ["ada"]),
            ((Text("job") == "civil engineer") | (Num("age") < 21), ["bo-b", "cy"]),
            (Text("job") % "eng*", ["ada", "cy"]),
            (Text("job") % "%couch%", ["bo-b"]),
            (Geo("at") == GeoRadius(-0.11, 51.5, 10, "km"), ["ada", "cy"]),
        ]:
            with self.subTest(str(expression)):
                self.assertEqual(
                    self.names(FilterQuery(expression, ["name"], sort_by="age")), expected
                )
                self.assertEqual(self.index.query(CountQuery(expression)), len(expected))

    def test_vectors(self):
        found = self.index.query(VectorQuery([1, 0, 0], "v", ["name"], num_results=2))
        self.assertEqual([result["name"] for result in found], ["ada", "bo-b"])
        self.assertAlmostEqual(float(found[1]["vector_distance"]), 0.2, places=5)
        old = VectorQuery([1, 0, 0], "v", ["name"], filter_expression=Num("age") > 50)
        self.assertEqual(self.names(old), ["cy"])
        near = VectorRangeQuery([0.8, 0.6, 0], "v", ["name"], distance_threshold=0.3)
        self.assertEqual(self.names(near), ["bo-b", "ada"])

    def test_text_alone_and_with_vectors(self):
        text = TextQuery("runs", "job", return_fields=["name"], stopwords=None)
        self.assertEqual(self.names(text), ["bo-b"])
        for kind in (AggregateHybridQuery, HybridQuery):
            both = kind(
                "civil engineer", "job", [0, 0, 1], "v", return_fields=["name"], stopwords=None
            )
            self.assertEqual(self.names(both)[0], "cy")

    def test_an_index_is_found_again_paged_and_dropped(self):
        found = SearchIndex.from_existing("people", redis_client=self.redis)
        self.assertEqual(found.schema.field_names, ["name", "job", "age", "at", "v"])
        self.assertEqual(found.schema.fields["v"].attrs.dims, 3)
        pages = found.paginate(FilterQuery("*", ["name"], sort_by="age"), page_size=2)
        self.assertEqual([len(page) for page in pages], [2, 1])
        found.delete()
        self.assertEqual((self.index.exists(), self.redis.dbsize()), (False, 0))


class Json(Hashes):
    storage, algorithm = "json", "hnsw"

    def stored(self, person):
        return person


class Extensions(Check):
    def setUp(self):
        super().setUp()
        self.options = {"vectorizer": CustomVectorizer(embed), "redis_url": URL}

    def test_semantic_cache(self):
        filterable = [{"name": "user", "type": "tag"}]
        cache = SemanticCache(
            distance_threshold=0.3, ttl=100, filterable_fields=filterable, **self.options
        )
        key = cache.store("what is the capital of france", "Paris", filters={"user": "a"})
        (hit,) = cache.check("what is the capital city of france")
        self.assertEqual((hit["response"], hit["key"]), ("Paris", key))
        self.assertEqual(cache.check("how tall are giraffes"), [])
        self.assertEqual(cache.check(hit["prompt"], filter_expression=Tag("user") == "b"), [])
        self.redis.pexpire(key, 1)
        self.eventually(lambda: self.redis.exists(key), 0)
        self.assertEqual(cache.check(hit["prompt"]), [])

    def test_router(self):
        routes = [
            Route(name="greeting", references=["hello there", "good morning"]),
            Route(name="billing", references=["my invoice is wrong"]),
        ]
        router = SemanticRouter("topics", routes, **self.options)
        self.assertEqual(router("my invoice is late").name, "billing")
        self.assertIsNone(router("giraffes").name)
        router.remove_route("billing")
        self.assertIsNone(router("my invoice is late").name)

    def test_message_history(self):
        plain = MessageHistory("plain", redis_url=URL)
        semantic = SemanticMessageHistory("semantic", **self.options)
        for history in (plain, semantic):
            history.store("which colour are bananas", "yellow")
            history.store("how tall are giraffes", "five metres")
            recent = history.get_recent(top_k=2, as_text=True)
            self.assertEqual(recent, ["how tall are giraffes", "five metres"])
        relevant = semantic.get_relevant("which colour are ripe bananas", as_text=True)
        self.assertEqual(relevant, ["which colour are bananas"])
