const assert = require("node:assert/strict");
const { test } = require("node:test");
const { createClient } = require("redis");
const { address } = require("./support");

for (const RESP of [2, 3]) {
  test(`node-redis, RESP${RESP}: JSON`, async (t) => {
    const client = await createClient({ socket: address, RESP }).connect();
    t.after(() => client.destroy());
    await client.flushAll();
    const { json } = client;
    assert.equal(await json.set("k", "$", { n: 1, s: "é", list: [1], old: 0 }), "OK");
    assert.equal(await json.set("k", "$", {}, { condition: "NX" }), null);
    assert.deepEqual(await json.numIncrBy("k", "$.n", 1.5), [2.5]);
    assert.deepEqual(await json.arrAppend("k", "$.list", 2, { a: 3 }), [3]);
    assert.deepEqual(await json.arrPop("k", { path: "$.list" }), [{ a: 3 }]);
    assert.equal(await json.del("k", { path: "$.list[?(@<2)]" }), 1);
    assert.equal(await json.merge("k", "$", { old: null }), "OK");
    assert.deepEqual(await json.get("k"), { n: 2.5, s: "é", list: [2] });
    assert.deepEqual(await json.mGet(["k", "missing"], "$.s"), [["é"], null]);
  });
}
