// Real Ruddle servers for tests. types.d.ts describes the interface.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const net = require("node:net");
const path = require("node:path");
const { createInterface } = require("node:readline");
// A test's fake timers replace only the global ones.
const timers = require("node:timers");

/** @import { Settings } from './types' */

const HOST = "127.0.0.1";
const PATIENCE_MS = 30_000;
const PORT_ATTEMPTS = 5;
const DEFAULTS = { bind: HOST, save: "", "worker-threads": 1, "enable-clock-command": "yes" };

const program = path.join(__dirname, "bin", "ruddle");

/** @type {typeof import('./types').startServer} */
async function startServer(settings = {}) {
  // Another process may take the port between our finding it and the server's start.
  for (let attempt = 1; ; attempt++) {
    const port = Number(settings.port ?? (await freePort()));
    try {
      const { stop } = await launch([], { ...DEFAULTS, ...settings, port });
      const login = settings.requirepass ? [["AUTH", String(settings.requirepass)]] : [];
      const clock = (/** @type {string[]} */ ...words) =>
        call(port, [...login, ["CLOCK", ...words]]);
      return {
        ...address(port, settings),
        stop,
        freezeClock: () => clock("FREEZE"),
        advanceClock: (milliseconds) => clock("ADVANCE", String(milliseconds)),
        resumeClock: () => clock("RESUME"),
      };
    } catch (error) {
      if (attempt === PORT_ATTEMPTS || !String(error).includes("in use")) throw error;
    }
  }
}

/** @type {typeof import('./types').startCluster} */
async function startCluster(settings = {}) {
  const { readyLine, stop } = await launch(["cluster"], { port: 0, replicas: 0, ...settings });
  const ports = readyLine.split("ports ")[1].split(" ").map(Number);
  return { ...address(ports[0], settings), ports, stop };
}

/**
 * @param {string[]} words
 * @param {Settings} settings
 */
async function launch(words, settings) {
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const variables = Object.entries(process.env).filter(([name]) => !name.startsWith("RUDDLE_"));
  const script = path.join(__dirname, "supervise.sh");
  const supervisor = spawn("/bin/sh", [script, program, ...words, ...flags], {
    env: Object.fromEntries(variables),
    // A signal to the runner's whole group must leave the supervisor to clean up.
    detached: true,
  });
  const { stdin, stdout, stderr } = supervisor;
  const handles = [supervisor, .../** @type {net.Socket[]} */ ([stdin, stdout, stderr])];
  await once(supervisor, "spawn");
  const closed = once(supervisor, "close");
  const stop = async () => {
    handles.forEach((handle) => handle.ref());
    stdin.end();
    await closed;
  };

  let log = "";
  stderr.on("data", (text) => (log += text));
  const timer = timers.setTimeout(stop, PATIENCE_MS);
  /** @type {string | undefined} */
  const readyLine = await new Promise((resolve) => {
    const lines = createInterface(stdout).on("close", () => resolve(undefined));
    lines.on("line", (line) => {
      log += `${line}\n`;
      if (line.includes("Ready to accept connections")) resolve(line);
    });
  });
  timers.clearTimeout(timer);
  if (!readyLine) {
    await stop();
    throw new Error(`Ruddle did not start:\n${log}`);
  }
  // A server that a test forgets to stop must not keep the runner alive.
  handles.forEach((handle) => handle.unref());
  return { readyLine, stop };
}

/**
 * @param {number} port
 * @param {Settings} settings
 */
function address(port, { requirepass }) {
  const login = requirepass ? `:${encodeURIComponent(requirepass)}@` : "";
  return { host: HOST, port, url: `redis://${login}${HOST}:${port}` };
}

async function freePort() {
  const listener = net.createServer().listen(0, HOST);
  await once(listener, "listening");
  const { port } = /** @type {net.AddressInfo} */ (listener.address());
  await once(listener.close(), "close");
  return port;
}

/**
 * Sends commands that each answer OK.
 * @param {number} port
 * @param {string[][]} commands
 */
async function call(port, commands) {
  const socket = net.connect(port, HOST);
  for (const words of commands) {
    const bulks = words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`);
    socket.write(`*${words.length}\r\n${bulks.join("")}`);
  }
  let text = "";
  for await (const piece of socket) {
    text += piece;
    if (text.split("\r\n").length > commands.length) break;
  }
  if (text !== "+OK\r\n".repeat(commands.length)) {
    throw new Error(`Ruddle refused: ${text.replaceAll("+OK", "").trim()}`);
  }
}

module.exports = { program, startCluster, startServer };
