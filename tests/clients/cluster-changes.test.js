// The cluster clients of ioredis and node-redis against `ruddle cluster`, through a reshard and a
// failover.

const assert = require("node:assert/strict");
const { execFile, spawn } = require("node:child_process");
const { once } = require("node:events");
const { createInterface } = require("node:readline");
const { test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const { promisify } = require("node:util");
const { Cluster } = require("ioredis");
const { createCluster } = require("redis");
const { host } = require("./support").address;

const options = { skip: !process.env.CLUSTER_PORT && "there is no cluster", timeout: 40_000 };
const keys = Array.from({ length: 200 }, (_, number) => `counter:${number}`);

async function cli(port, ...words) {
  const { stdout } = await promisify(execFile)(process.env.REDIS_CLI, ["-p", port, ...words]);
  return stdout.trim();
}

async function startCluster(t) {
  const flags = [
    "--port",
    "0",
    "--bind",
    host,
    "--cluster-node-timeout",
    "2000",
    "--loglevel",
    "nothing",
  ];
  const server = spawn(process.env.SERVER, ["cluster", ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => server.kill());
  const [ready] = await once(createInterface(server.stdout), "line");
  return ready.match(/\d+/g);
}

async function goThroughChanges(t, client, [source, target, , replica]) {
  let rounds = 0;
  // No increment is lost or made twice, up to and including a round after that.
  async function writeUntil(isDone) {
    for (let isLast = false; !isLast;) {
      isLast = await isDone();
      rounds += 1;
      assert.deepEqual(
        await Promise.all(keys.map((key) => client.incr(key))),
        keys.map(() => rounds),
      );
    }
  }
  await writeUntil(() => true);

  const [from, to] = await Promise.all(
    [source, target].map((port) => cli(port, "CLUSTER", "MYID")),
  );
  const ends = [
    "--cluster-from",
    from,
    "--cluster-to",
    to,
    "--cluster-slots",
    "300",
    "--cluster-yes",
  ];
  let isResharded = false;
  const reshard = cli(source, "--cluster", "reshard", `${host}:${source}`, ...ends);
  await Promise.all([reshard.finally(() => (isResharded = true)), writeUntil(() => isResharded)]);

  assert.equal(await cli(replica, "CLUSTER", "FAILOVER"), "OK");
  await writeUntil(async () => (await cli(source, "ROLE")).includes("connected"));

  await cli(replica, "SHUTDOWN");
  // Until the election, and until the client has heard of it, commands for that shard fail.
  const read = () => Promise.all(keys.map((key) => client.get(key))).catch(() => null);
  let values;
  while (!(values = await read())) await sleep(50, null, { signal: t.signal });
  assert.deepEqual(values, Array(keys.length).fill(String(rounds)));
  await writeUntil(() => true);
}

test("ioredis cluster: a reshard and two failovers", options, async (t) => {
  const ports = await startCluster(t);
  const client = new Cluster([{ host, port: Number(ports[1]) }]);
  t.after(() => client.disconnect());
  await once(client, "ready");
  await goThroughChanges(t, client, ports);
});

test("node-redis cluster: a reshard and two failovers", options, async (t) => {
  const ports = await startCluster(t);
  const client = createCluster({ rootNodes: [{ url: `redis://${host}:${ports[1]}` }] });
  // It reports each failed attempt to reach the node that has stopped.
  client.on("error", () => {});
  t.after(() => client.destroy());
  await client.connect();
  await goThroughChanges(t, client, ports);
});
