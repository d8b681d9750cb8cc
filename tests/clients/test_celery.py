import os
import subprocess
import sys

from celery import Celery, chord

from support import PATIENCE, URL, Check

app = Celery(broker=URL, backend=URL)


@app.task
def add(*numbers):
    return sum(numbers)


@app.task
def total(numbers):
    return sum(numbers)


@app.task(bind=True, max_retries=2)
def fail_at_first(task, failures):
    if task.request.retries < failures:
        raise task.retry(exc=ValueError("not yet"), countdown=0)
    return task.request.retries


class CeleryWorker(Check):
    def setUp(self):
        super().setUp()
        command = [sys.executable, "-B", "-m", "celery", "--app", __name__, "--quiet", "worker"]
        options = ["--concurrency", "2", "--without-mingle", "--loglevel", "critical"]
        worker = subprocess.Popen(command + options, cwd=os.path.dirname(__file__))
        self.addCleanup(worker.wait, PATIENCE)
        self.addCleanup(worker.terminate)

    def test_tasks_chains_chords_and_retries(self):
        self.assertEqual(add.delay(1, 2).get(PATIENCE), 3)
        self.assertEqual((add.s(1, 2) | add.s(10)).delay().get(PATIENCE), 13)
        self.assertEqual(chord(add.s(n, n) for n in range(10))(total.s()).get(PATIENCE), 90)
        self.assertEqual(fail_at_first.delay(2).get(PATIENCE), 2)
        self.assertRaisesRegex(ValueError, "not yet", fail_at_first.delay(3).get, PATIENCE)
        self.assertEqual(self.redis.llen("celery"), 0)
