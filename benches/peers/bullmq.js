// Adds jobs to a BullMQ queue while a worker completes them, and prints the seconds that took.
//
//   node bullmq.js PORT JOBS

const assert = require("node:assert/strict");
const { Queue, Worker } = require("bullmq");

const [port, jobs] = process.argv.slice(2).map(Number);
const connection = { host: "127.0.0.1", port };
const CONCURRENCY = 50;
const JOBS_A_CALL = 100;

async function main() {
  const queue = new Queue("bench", { connection, defaultJobOptions: { removeOnComplete: true } });
  const worker = new Worker("bench", async (job) => job.data.number, {
    connection,
    concurrency: CONCURRENCY,
  });
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

  const completed = new Set();
  const allCompleted = new Promise((resolve, reject) => {
    worker.on("completed", (_, number) => completed.add(number).size === jobs && resolve());
    worker.on("failed", (_, error) => reject(error));
    worker.on("error", reject);
  });
  const started = performance.now();
  for (let first = 0; first < jobs; first += JOBS_A_CALL) {
    const length = Math.min(JOBS_A_CALL, jobs - first);
    await queue.addBulk(
      Array.from({ length }, (_, index) => ({ name: "echo", data: { number: first + index } })),
    );
  }
  await allCompleted;
  console.log((performance.now() - started) / 1000);

  assert.deepEqual(await queue.getJobCounts("wait", "active", "failed"), {
    wait: 0,
    active: 0,
    failed: 0,
  });
  await Promise.all([worker.close(), queue.close()]);
}

setTimeout(() => assert.fail("the jobs did not complete"), 120_000).unref();
main();
