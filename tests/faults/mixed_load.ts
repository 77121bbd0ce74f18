import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { connectMcpClient, connectStdio, createTempDirectory, startServer } from "../support/processes.ts";
import {
  computePercentile,
  createRestClient,
  runWikiSuccessfully,
  SeededRandom,
  writeMarkdownFiles,
} from "./support.ts";

const PAGE_COUNT = 2000;
const STEPS_PER_SECOND = 75;
const SAMPLE_INTERVAL_MS = 5000;
const MB = 2 ** 20;

/**
 * Runs a mixed workload on an HTTP server and a stdio server, and asserts that their memory and the WAL do not grow.
 */
export async function runMixedLoad(minutes, seed) {
  using tempDirectory = createTempDirectory();
  const random = new SeededRandom(seed);
  const dataDirectory = `${tempDirectory.path}/data`;
  const paths = Array.from({ length: PAGE_COUNT }, (_, index) => `s${index % 20}/p${index}`);
  const createText = () =>
    `${random.nextText()}\nSee [[${random.pickItem(paths)}]] and [[${random.pickItem(paths)}]].\n`;
  writeMarkdownFiles(`${tempDirectory.path}/pages`, paths.map((path) => [path, createText()]));
  await runWikiSuccessfully(["import", `${tempDirectory.path}/pages`, "-data", dataDirectory]);
  await using server = await startServer(["-data", dataDirectory]);
  await using agent = await connectStdio(["-data", dataDirectory]);
  const sendRequest = createRestClient(server);
  const eventStreamController = new AbortController();
  const events = await fetch(`${server.url}/api/v1/events`, { signal: eventStreamController.signal });
  events.body.pipeTo(new WritableStream()).catch(() => {});

  const steps = [
    [8, (path) => sendRequest(`GET /pages/${path}`)],
    [5, () => sendRequest(`GET /search?q=${random.nextWord()}+${random.nextWord()}`)],
    [3, (path) => sendRequest(`PUT /pages/${path}`, { content: createText() })],
    [3, async (path) => await (await fetch(`${server.url}/w/${path}`)).bytes()],
    [2, (path) => agent.call("wiki_get_page", { path })],
    [2, () => agent.call("wiki_search", { query: random.nextWord() })],
    [2, async (path) => {
      await agent.call("wiki_get_page", { path });
      await agent.call("wiki_edit_page", { path, op: "append", content: random.nextWord() });
    }],
    [1, (path) => sendRequest(`GET /blame?path=${path}`)],
    [1, (path) => sendRequest(`GET /lint?prefix=${path.split("/")[0]}`)],
    [1, () => sendRequest("POST /log", { entry: random.nextWord() })],
    [1, async (path) => {
      await sendRequest(`DELETE /pages/${path}`);
      await sendRequest(`PUT /pages/${path}`, { content: createText() });
    }],
    [1, async (path) => {
      const name = path.split("/")[1].replace(/x$|$/, (suffix) => suffix ? "" : "x");
      const to = paths[paths.indexOf(path)] = `s${random.nextInteger(20)}/${name}`;
      await sendRequest(`POST /move?path=${path}`, { to });
    }],
    [1, async (path) => {
      await using client = await connectMcpClient(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`)));
      await client.call("wiki_get_page", { path });
      await client.transport.terminateSession();
    }],
  ].flatMap(([weight, step]) => Array(weight).fill(step));

  const samples = [];
  const start = Date.now();
  let stepCount = 0;
  for (; Date.now() - start < minutes * 60_000; stepCount++) {
    await random.pickItem(steps)(random.pickItem(paths));
    await sleep(Math.max(0, start + stepCount * 1000 / STEPS_PER_SECOND - Date.now()));
    if (Date.now() - start < samples.length * SAMPLE_INTERVAL_MS) continue;
    const wal = statSync(`${dataDirectory}/wiki.db-wal`).size / MB;
    samples.push({ server: readResidentMb(server.child.pid), agent: readResidentMb(agent.transport.pid), wal });
  }
  eventStreamController.abort();

  const computeQuarterMedians = (name) =>
    Object.values(Object.groupBy(samples, (_, index) => Math.floor(4 * index / samples.length)))
      .map((quarter) => Number(computePercentile(quarter.map((sample) => sample[name]), 0.5).toFixed(1)));
  const medianMb = {
    server: computeQuarterMedians("server"),
    agent: computeQuarterMedians("agent"),
    wal: computeQuarterMedians("wal"),
  };
  const statistics = { steps: stepCount, medianMb, maxWalMb: Math.max(...samples.map(({ wal }) => wal)) };
  // Skip the first quarter, in which the caches fill and V8 grows its young generation to full size.
  for (const [name, [, second, , last]] of Object.entries(medianMb)) {
    assert.ok(last < second * 1.1 + 2, `${name} grows: ${JSON.stringify(statistics)}`);
  }
  await runWikiSuccessfully(["verify", "-data", dataDirectory]);
  return statistics;
}

function readResidentMb(pid) {
  return Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024;
}
