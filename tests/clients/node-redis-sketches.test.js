const assert = require("node:assert/strict");
const { test } = require("node:test");
const { createClient } = require("redis");
const { address } = require("./support");

for (const RESP of [2, 3]) {
  test(`node-redis, RESP${RESP}: sketches`, async (t) => {
    const client = await createClient({ socket: address, RESP }).connect();
    t.after(() => client.destroy());
    await client.flushAll();

    assert.deepEqual(await client.bf.mAdd("bloom", ["a", "a"]), [true, false]);

    assert.equal(await client.cf.add("cuckoo", "a"), true);
    assert.equal(await client.cf.del("cuckoo", "a"), true);
    assert.equal(await client.cf.exists("cuckoo", "a"), false);

    await client.cms.initByDim("counts", 100, 4);
    assert.deepEqual(await client.cms.incrBy("counts", { item: "a", incrementBy: 3 }), [3]);
    assert.deepEqual({ ...(await client.cms.info("counts")) }, { width: 100, depth: 4, count: 3 });

    await client.topK.reserve("top", 1);
    assert.deepEqual(await client.topK.add("top", ["a", "a"]), [null, null]);
    assert.deepEqual(await client.topK.listWithCount("top"), [{ item: "a", count: 2 }]);

    await client.tDigest.create("digest");
    await client.tDigest.add("digest", [3, 1, 2]);
    assert.deepEqual(await client.tDigest.quantile("digest", [0, 0.5, 1]), [1, 2, 3]);
    assert.equal((await client.tDigest.info("digest")).Observations, 3);
  });
}
