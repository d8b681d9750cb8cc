const assert = require("node:assert/strict");
const { once } = require("node:events");
const { test } = require("node:test");
const Redis = require("ioredis");
const { address } = require("./support");

async function connect(t) {
  const client = new Redis(address);
  t.after(() => client.disconnect());
  await client.flushall();
  return client;
}

test("ioredis: pipelines and transactions", async (t) => {
  const client = await connect(t);
  const bytes = Buffer.from([0xff, 0, 13, 10]);
  const replies = await client
    .pipeline()
    .set("k", bytes)
    .getBuffer("k")
    .hset("h", { f: 1 })
    .hgetall("h")
    .exec();
  assert.deepEqual(replies, [
    [null, "OK"],
    [null, bytes],
    [null, 1],
    [null, { f: "1" }],
  ]);
  const [[error], counted] = await client.multi().incr("h").incr("n").exec();
  assert.match(error.message, /^WRONGTYPE/);
  assert.deepEqual(counted, [null, 1]);
});

test("ioredis: a script wakes a blocked client", async (t) => {
  const [client, waiter] = [await connect(t), await connect(t)];
  const lua = "return redis.call('rpush', KEYS[1], cjson.encode({ARGV[1]}))";
  client.defineCommand("enqueue", { numberOfKeys: 1, lua });
  assert.equal(await waiter.blpop("queue", 0.05), null);
  const popped = waiter.blpop("queue", 0);
  while (!(await client.info("clients")).includes("blocked_clients:1\r"));
  assert.equal(await client.enqueue("queue", "job"), 1);
  assert.deepEqual(await popped, ["queue", '["job"]']);
});

test("ioredis: publish and subscribe", async (t) => {
  const [client, subscriber] = [await connect(t), await connect(t)];
  await subscriber.subscribe("news");
  const message = once(subscriber, "message");
  assert.equal(await client.publish("news", "hello"), 1);
  assert.deepEqual(await message, ["news", "hello"]);
});
