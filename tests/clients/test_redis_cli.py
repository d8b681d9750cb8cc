import os
import subprocess

from support import HOST, PATIENCE, PORT, Check


def cli(*arguments, stdin=None):
    command = [os.environ["REDIS_CLI"], "-h", HOST, "-p", str(PORT), *arguments]
    return subprocess.check_output(command, input=stdin, text=True, timeout=PATIENCE)


class RedisCli(Check):
    def test_replies_in_both_protocols(self):
        self.assertEqual(cli("hset", "h", "f", "v"), "1\n")
        self.assertEqual(cli("-2", "--json", "hgetall", "h"), '["f","v"]\n')
        self.assertEqual(cli("-3", "--json", "hgetall", "h"), '{"f":"v"}\n')

    def test_scan(self):
        users = {f"user:{number}" for number in range(2000)}
        self.redis.mset(dict.fromkeys([*users, "other"], 1))
        self.assertEqual(set(cli("--scan", "--pattern", "user:*").split()), users)

    def test_bigkeys(self):
        self.redis.mset({"short": "x", "long": "x" * 500})
        self.redis.rpush("queue", *range(30))
        self.redis.zadd("ranks", {"a": 1, "b": 2})
        report = cli("--bigkeys")
        self.assertIn("Sampled 4 keys", report)
        self.assertRegex(report, r'Biggest +string found "long" has 500 bytes')
        self.assertRegex(report, r'Biggest +list found "queue" has 30 items')
        self.assertRegex(report, r'Biggest +zset found "ranks" has 2 members')

    def test_pipe(self):
        report = cli("--pipe", stdin="*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n" * 20000)
        self.assertIn("errors: 0, replies: 20000", report)
        self.assertEqual(self.redis.get("n"), b"20000")

    def test_hints(self):
        for typed, hint in {
            "getrange k ": "start end",
            "zadd k ": "[NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]",
            "zadd k nx ch ": "[GT|LT] [INCR] score member [score member ...]",
            "sort_ro k alpha desc limit 0 1 ": "[BY pattern] [GET pattern [GET pattern ...]]",
            "config get ": "parameter [parameter ...]",
        }.items():
            with self.subTest(typed):
                self.assertEqual(cli("--test_hint", typed).strip(), hint)
