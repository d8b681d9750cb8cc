// What the Node.js checks share. `.ci/clients` starts the server and names its port.

const assert = require("node:assert/strict");

assert(process.env.SERVER_PORT, "SERVER_PORT is not set");
exports.address = { host: "127.0.0.1", port: Number(process.env.SERVER_PORT) };
