import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { promisify } from "node:util";
import { findConnectionSockets, parseSocketTable } from "../../src/http/peer_user.ts";
import { createTempDirectory, startServer, UNPRIVILEGED_TEMP_DIRECTORY, WIKI_COMMAND } from "../support/processes.ts";

const OTHER_UID = 65534;
const LINUX_ONLY = { ignore: Deno.build.os !== "linux" };
/** Only root can start a process as another user. */
const ROOT_ONLY = { ignore: LINUX_ONLY.ignore || Deno.uid() !== 0 };

async function fetchAsOtherUser(url, ...flags) {
  const args = ["-q", "--silent", "--include", "--noproxy", "*", ...flags, url];
  return (await promisify(execFile)("curl", args, { uid: OTHER_UID })).stdout;
}

function createTable(...rows) {
  const lines = rows.map(([local, remote, uid, inode]) => `0: ${local} ${remote} 01 0:0 00:0 0 ${uid} 0 ${inode} 1`);
  return parseSocketTable(["header", ...lines, ""].join("\n"));
}

const LISTENER = { hostname: "127.0.0.1", port: 0x1F90 };
const PEER = { hostname: "127.0.0.1", port: 0xC000 };
const SERVER_ROW = ["0100007F:1F90", "0100007F:C000", 1000, 11];

Deno.test("a client socket is matched by both addresses and both ports", () => {
  const rows = createTable(
    SERVER_ROW,
    ["0100007F:C000", "0100007F:0050", 1000, 12],
    ["0100007F:C000", "0200007F:1F90", 1000, 13],
    ["0200007F:C000", "0100007F:1F90", 1000, 14],
    ["0100007F:C000", "0100007F:1F90", 1001, 15],
  );
  assert.equal(findConnectionSockets(rows, LISTENER, PEER).client.uid, 1001);
});

Deno.test("an IPv4-mapped client socket matches an IPv4 server socket", () => {
  const mapped = "0000000000000000FFFF00000100007F";
  const rows = createTable(SERVER_ROW, [`${mapped}:C000`, `${mapped}:1F90`, 1001, 12]);
  assert.equal(findConnectionSockets(rows, LISTENER, PEER).client.uid, 1001);
});

Deno.test("a closed client socket is not attributed to root", () => {
  const rows = createTable(SERVER_ROW, ["0100007F:C000", "0100007F:1F90", 0, 0]);
  assert.equal(findConnectionSockets(rows, LISTENER, PEER), undefined);
});

Deno.test("two connections from one port to a wildcard listener match neither", () => {
  const rows = createTable(
    SERVER_ROW,
    ["0100007F:C000", "0100007F:1F90", 1000, 12],
    ["0200007F:1F90", "0100007F:C000", 1000, 13],
    ["0100007F:C000", "0200007F:1F90", 1001, 14],
  );
  assert.equal(findConnectionSockets(rows, { ...LISTENER, hostname: "0.0.0.0" }, PEER), undefined);
});

for (const host of ["127.0.0.1", "[::1]"]) {
  Deno.test(`on ${host} only the server's OS user is served without a token`, ROOT_ONLY, async () => {
    using directory = createTempDirectory();
    Deno.writeTextFileSync(`${directory.path}/tokens`, "secret ann write\n");
    await using server = await startServer(["-data", directory.path, "-addr", `${host}:0`]);
    for (const path of ["/api/v1/pages", "/", "/mcp"]) {
      assert.match(await fetchAsOtherUser(server.url + path), /^HTTP\S+ 401[^]*belongs to OS user 65534/, path);
    }
    const url = `${server.url}/api/v1/pages`;
    assert.match(await fetchAsOtherUser(url, "--header", "X-Api-Token: secret"), /^HTTP\S+ 200/);
    assert.equal((await (await fetch(url)).json()).count, 0);
  });
}

Deno.test("another user who reuses a verified connection's port needs a token", ROOT_ONLY, async () => {
  using directory = createTempDirectory();
  await using server = await startServer(["-data", directory.path]);
  const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
  for (let index = 0; index < 2; index++) {
    socket.write("HEAD /api/v1/pages HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert.match(String(await once(socket, "data")), /^HTTP\S+ 200/);
  }
  const { localPort } = socket;
  // A reset frees the port at once, with no TIME_WAIT.
  await once(socket.resetAndDestroy(), "close");
  const response = await fetchAsOtherUser(`${server.url}/api/v1/pages`, "--local-port", String(localPort));
  assert.match(response, /^HTTP\S+ 401/);
});

const BUNDLE_ONLY = { ignore: LINUX_ONLY.ignore || !WIKI_COMMAND.includes("--allow-all") };

Deno.test("a server that may not read /proc returns 401 with the cause", BUNDLE_ONLY, async () => {
  using directory = createTempDirectory({ parent: UNPRIVILEGED_TEMP_DIRECTORY });
  const program = WIKI_COMMAND.flatMap((word) => word === "--allow-all" ? ["-RWNES", "--allow-run"] : word);
  await using server = await startServer(["-data", directory.path], { program });
  const response = await fetch(`${server.url}/api/v1/pages`);
  assert.equal(response.status, 401);
  assert.match((await response.json()).error.message, /\/proc\/net\/tcp.*--allow-all.*wiki token add/);
});
