from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.redis import RedisSaver
from langgraph.checkpoint.redis.shallow import ShallowRedisSaver
from langgraph.store.redis import RedisStore
from vectorizer import DIMENSIONS, embed

from support import URL, Check


def thread(name):
    return {"configurable": {"thread_id": name, "checkpoint_ns": ""}}


def save_steps(saver, config, count):
    for step in range(count):
        checkpoint = empty_checkpoint()
        checkpoint.update(channel_values={"n": step}, channel_versions={"n": str(step)})
        config = saver.put(config, checkpoint, {"source": "loop", "step": step}, {"n": str(step)})
    return config


class Checkpoints(Check):
    def test_a_thread_has_its_history_and_pending_writes(self):
        with RedisSaver.from_conn_string(URL) as saver:
            saver.setup()
            last = save_steps(saver, thread("a-1"), 3)
            save_steps(saver, thread("b"), 1)
            saver.put_writes(last, [("n", 9)], "task")
            latest = saver.get_tuple(thread("a-1"))
            self.assertEqual(latest.checkpoint["channel_values"], {"n": 2})
            self.assertEqual(latest.pending_writes, [("task", "n", 9)])

            def steps(config, **options):
                return [saved.metadata["step"] for saved in saver.list(config, **options)]

            self.assertEqual(steps(thread("a-1")), [2, 1, 0])
            self.assertEqual(steps(None, filter={"step": 0}), [0, 0])
            saver.delete_thread("a-1")
            self.assertEqual(steps(None), [0])

    def test_a_shallow_saver_keeps_only_the_latest(self):
        with ShallowRedisSaver.from_conn_string(URL) as saver:
            saver.setup()
            save_steps(saver, thread("a"), 3)
            self.assertEqual([saved.metadata["step"] for saved in saver.list(thread("a"))], [2])


class Store(Check):
    def test_memories_are_found_by_key_by_filter_and_by_meaning(self):
        index = {
            "dims": DIMENSIONS,
            "embed": lambda texts: [*map(embed, texts)],
            "fields": ["text"],
        }
        with RedisStore.from_conn_string(URL, index=index) as store:
            store.setup()
            store.put(("users", "ada"), "food", {"text": "likes spicy noodles", "kind": "taste"})
            store.put(("users", "ada"), "pet", {"text": "has a grey cat", "kind": "fact"})
            store.put(("users", "cy"), "pet", {"text": "has no cat", "kind": "fact"})
            self.assertEqual(store.get(("users", "cy"), "pet").value["text"], "has no cat")
            self.assertEqual(sorted(store.list_namespaces()), [("users", "ada"), ("users", "cy")])

            def keys(**options):
                return [item.key for item in store.search(("users", "ada"), **options)]

            self.assertEqual(keys(query="spicy noodles", limit=1), ["food"])
            self.assertEqual(keys(filter={"kind": "fact"}), ["pet"])
            store.delete(("users", "ada"), "pet")
            self.assertEqual(keys(), ["food"])
