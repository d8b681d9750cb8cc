const assert = require("node:assert/strict");
const { test } = require("node:test");
const { FlowProducer, Queue, QueueEvents, Worker } = require("bullmq");
const { address: connection } = require("./support");

// A queue of the test's own. `work` starts a worker, and `outcome` waits for a job's result.
async function open(t, name) {
  const queue = new Queue(name, { connection });
  const events = new QueueEvents(name, { connection, lastEventId: "0" });
  const parts = [events, queue];
  t.after(() => Promise.all(parts.map((part) => part.close())));
  await events.waitUntilReady();
  const work = (processor, options) =>
    parts.unshift(new Worker(name, processor, { connection, ...options }));
  return { queue, work, outcome: (job) => job.waitUntilFinished(events) };
}

test("BullMQ: each of many jobs runs once", async (t) => {
  const { queue, work, outcome } = await open(t, "many");
  const numbers = [...Array(200).keys()];
  const seen = [];
  work(async (job) => seen.push(job.data.number), { concurrency: 8 });
  const jobs = await queue.addBulk(numbers.map((number) => ({ name: "count", data: { number } })));
  for (const job of jobs) await outcome(job);
  assert.deepEqual(
    seen.sort((a, b) => a - b),
    numbers,
  );
  assert.deepEqual(await queue.getJobCounts("completed", "active"), { completed: 200, active: 0 });
});

test("BullMQ: jobs run by priority, and then in order of arrival", async (t) => {
  const { queue, work, outcome } = await open(t, "priorities");
  const last = await queue.add("d", {}, { priority: 2000001 });
  await queue.add("b", {}, { priority: 2000000 });
  await queue.add("c", {}, { priority: 2000000 });
  await queue.add("a", {}, { priority: 1 });
  const order = [];
  work(async (job) => order.push(job.name));
  await outcome(last);
  assert.deepEqual(order, ["a", "b", "c", "d"]);
});

test("BullMQ: a delayed job waits for its time", async (t) => {
  const { queue, work, outcome } = await open(t, "delays");
  work(async () => Date.now());
  const distant = await queue.add("distant", {}, { delay: 3_600_000 });
  const soon = await queue.add("soon", {}, { delay: 300 });
  assert((await outcome(soon)) >= soon.timestamp + 300);
  assert.equal(await distant.getState(), "delayed");
  await distant.promote();
  await outcome(distant);
  assert.equal(await distant.getState(), "completed");
});

test("BullMQ: a job is retried until its attempts are spent", async (t) => {
  const { queue, work, outcome } = await open(t, "retries");
  work(async (job) => {
    if (job.attemptsMade < 2) throw new Error("not yet");
    return job.attemptsMade;
  });
  const backoff = { type: "exponential", delay: 20 };
  assert.equal(await outcome(await queue.add("patient", {}, { attempts: 3, backoff })), 2);
  await assert.rejects(outcome(await queue.add("hasty", {}, { attempts: 2, backoff })), /not yet/);
  assert.deepEqual(await queue.getJobCounts("completed", "failed"), { completed: 1, failed: 1 });
});

test("BullMQ: a parent gets the results of its children", async (t) => {
  const { work, outcome } = await open(t, "flows");
  const producer = new FlowProducer({ connection });
  t.after(() => producer.close());
  work(async (job) =>
    Object.values(await job.getChildrenValues()).reduce((a, b) => a + b, job.data.own),
  );
  const node = (own, ...children) => ({ name: "sum", queueName: "flows", data: { own }, children });
  const { job } = await producer.add(node(1, node(20), node(300, node(4000))));
  assert.equal(await outcome(job), 4321);
});
