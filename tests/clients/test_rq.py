import operator

from rq import Queue, Retry, Worker

from support import Check


class PromptWorker(Worker):
    def unsubscribe(self):
        # RQ unsubscribes first and stops its listener second. If the reply comes in between, the
        # listener sleeps for a minute.
        self.pubsub_thread.stop(timeout=0)
        super().unsubscribe()


class Rq(Check):
    def setUp(self):
        super().setUp()
        self.queue = Queue(connection=self.redis)

    def work(self):
        worker = PromptWorker([self.queue], connection=self.connect())
        worker.work(burst=True, logging_level="CRITICAL")

    def test_a_job_waits_for_the_one_that_it_depends_on(self):
        first = self.queue.enqueue(operator.add, 1, 2)
        second = self.queue.enqueue(operator.mul, 3, 4, depends_on=first)
        self.assertEqual(second.get_status(), "deferred")
        self.work()
        self.assertEqual((first.return_value(), second.return_value()), (3, 12))
        self.assertEqual(self.queue.finished_job_registry.count, 2)

    def test_a_job_fails_once_its_retries_are_spent(self):
        job = self.queue.enqueue(operator.truediv, 1, 0, retry=Retry(max=2))
        self.work()
        job.refresh()
        self.assertEqual((job.get_status(), job.retries_left), ("failed", 0))
        self.assertIn("ZeroDivisionError", job.latest_result(timeout=1).exc_string)
        self.assertEqual(self.queue.failed_job_registry.get_job_ids(), [job.id])
