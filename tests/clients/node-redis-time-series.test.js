const assert = require("node:assert/strict");
const { test } = require("node:test");
const { createClient } = require("redis");
const { address } = require("./support");

for (const RESP of [2, 3]) {
  test(`node-redis, RESP${RESP}: time series`, async (t) => {
    const client = await createClient({ socket: address, RESP }).connect();
    t.after(() => client.destroy());
    await client.flushAll();

    await client.ts.create("raw", { RETENTION: 9000, LABELS: { room: "a" } });
    await client.ts.create("sums");
    await client.ts.createRule("raw", "sums", "SUM", 10);
    assert.equal(await client.ts.add("raw", 1, 0.5), 1);
    assert.equal(await client.ts.incrBy("raw", 2, { TIMESTAMP: 12 }), 12);
    const samples = [
      { timestamp: 1, value: 0.5 },
      { timestamp: 12, value: 2.5 },
    ];
    assert.deepEqual(await client.ts.range("raw", "-", "+"), samples);
    assert.deepEqual(await client.ts.get("sums"), { timestamp: 0, value: 0.5 });
    assert.deepEqual(await client.ts.queryIndex("room=a"), ["raw"]);
    assert.deepEqual((await client.ts.mRange("-", "+", "room=a")).raw, samples);
    assert.equal((await client.ts.info("raw")).totalSamples, 2);
  });
}
