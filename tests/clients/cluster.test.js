// ioredis's cluster client against `cluster-enabled single`.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const { test } = require("node:test");
const { Cluster } = require("ioredis");
const { address } = require("./support");

const port = Number(process.env.CLUSTER_PORT);
const needsCluster = { skip: !port && "there is no cluster" };

async function connect(t, options) {
  const cluster = new Cluster([{ host: address.host, port }], options);
  t.after(() => cluster.disconnect());
  await once(cluster, "ready");
  await cluster.flushall();
  return cluster;
}

test("ioredis cluster: commands, transactions and CROSSSLOT", needsCluster, async (t) => {
  const cluster = await connect(t, { scaleReads: "all" });
  assert.deepEqual(
    cluster.nodes("master").map((node) => node.options.port),
    [port],
  );
  await Promise.all([cluster.set("a", 1), cluster.set("b", 2)]);
  assert.equal(await cluster.get("b"), "2");
  assert.deepEqual(await cluster.multi().incr("{u}a").incr("{u}b").exec(), [
    [null, 1],
    [null, 1],
  ]);
  await assert.rejects(cluster.mget("a", "b"), /CROSSSLOT/);
});

test("ioredis cluster: publish and subscribe", needsCluster, async (t) => {
  const [cluster, subscriber] = [await connect(t), await connect(t)];
  await subscriber.subscribe("news");
  const message = once(subscriber, "message");
  assert.equal(await cluster.publish("news", "hello"), 1);
  assert.deepEqual(await message, ["news", "hello"]);
});
