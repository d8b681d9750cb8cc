const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const net = require("node:net");
const runner = require("node:test");
const { setTimeout } = require("node:timers/promises");
const ruddle = require("ruddle");

require("./job")(runner, ruddle);

const START = "require('ruddle').startServer().then((server) => console.log(`${server.port}`))";

async function isListening(port) {
  const socket = net.connect(port, "127.0.0.1");
  const connected = once(socket, "connect").finally(() => socket.destroy());
  return connected.then(Boolean, () => false);
}

async function awaitEnd(port) {
  for (let attempt = 0; await isListening(port); attempt++) {
    assert.ok(attempt < 2000, "the server is still running");
    await setTimeout(10);
  }
}

runner.test("a bad setting is explained", async () => {
  await assert.rejects(ruddle.startServer({ maxmemory: "plenty" }), /maxmemory/);
});

runner.test("the program is on the path", () => {
  assert.match(String(execFileSync("node_modules/.bin/ruddle", ["--version"])), /^ruddle /);
});

runner.test("a forgotten server neither holds up the runner nor outlives it", async () => {
  await awaitEnd(Number(execFileSync(process.execPath, ["-e", START], { timeout: 20_000 })));
});

runner.test("no server outlives a killed runner", async () => {
  const child = spawn(process.execPath, ["-e", `${START}; process.stdin.resume()`]);
  const port = Number(await once(child.stdout, "data"));
  assert.ok(await isListening(port));
  child.kill("SIGKILL");
  await awaitEnd(port);
});
