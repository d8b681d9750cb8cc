const assert = require("node:assert/strict");
const { test } = require("node:test");
const { createClient, WatchError } = require("redis");
const { address } = require("./support");

async function connect(t, options) {
  const client = await createClient({ socket: address, ...options }).connect();
  t.after(() => client.destroy());
  await client.flushAll();
  return client;
}

for (const RESP of [2, 3]) {
  test(`node-redis, RESP${RESP}: data types`, async (t) => {
    const client = await connect(t, { RESP });
    await client.hSet("h", { a: 1 });
    await client.zAdd("z", { value: "x", score: 1.5 });
    assert.deepEqual({ ...(await client.hGetAll("h")) }, { a: "1" });
    assert.deepEqual(await client.zRangeWithScores("z", 0, -1), [{ value: "x", score: 1.5 }]);
    assert.deepEqual(await client.bf.mAdd("seen", ["a", "a"]), [true, false]);
    const keys = new Set();
    for await (const page of client.scanIterator({ COUNT: 1 }))
      page.forEach((key) => keys.add(key));
    assert.deepEqual(keys, new Set(["h", "z", "seen"]));
  });

  test(`node-redis, RESP${RESP}: a transaction fails if a watched key changes`, async (t) => {
    const [client, rival] = [await connect(t, { RESP }), await connect(t, { RESP })];
    await client.watch("n");
    await rival.set("n", 5);
    await assert.rejects(client.multi().incr("n").exec(), WatchError);
    assert.deepEqual(await client.multi().incr("n").get("n").exec(), [6, "6"]);
  });

  test(`node-redis, RESP${RESP}: publish and subscribe`, async (t) => {
    const [client, subscriber] = [await connect(t, { RESP }), await connect(t, { RESP })];
    let deliver;
    const message = new Promise((resolve) => (deliver = resolve));
    await subscriber.pSubscribe("news.*", (text, channel) => deliver([channel, text]));
    assert.equal(await client.publish("news.art", "hello"), 1);
    assert.deepEqual(await message, ["news.art", "hello"]);
  });
}
