// The npm package, as a project that has installed it uses it. Each runner brings its own hooks.
const assert = require("node:assert/strict");
const { createClient, createCluster } = require("redis");

module.exports = ({ test, beforeEach, afterEach }, { startServer, startCluster }) => {
  let server, client;
  beforeEach(async () => {
    server = await startServer({ requirepass: "p@ss word" });
    client = await createClient({ url: server.url }).connect();
    assert.equal(await client.incr("runs"), 1);
  });
  afterEach(async () => {
    await client.close();
    await server.stop();
  });

  test("the clock expires a key", async () => {
    await server.freezeClock();
    await client.set("session", "ada", { EX: 3600 });
    await server.advanceClock(3_599_000);
    assert.equal(await client.ttl("session"), 1);
    await server.advanceClock(1000);
    assert.equal(await client.get("session"), null);
    await server.resumeClock();
    await assert.rejects(server.advanceClock(-1), /ERR/);
  });

  test("a cluster serves every slot", async () => {
    const cluster = await startCluster({ replicas: 1 });
    const nodes = await createCluster({ rootNodes: [{ url: cluster.url }] }).connect();
    for (let number = 0; number < 20; number++) assert.equal(await nodes.incr(`key${number}`), 1);
    assert.equal(cluster.ports.length, 6);
    await nodes.close();
    await cluster.stop();
    await cluster.stop();
  });
};
