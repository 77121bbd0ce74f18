// Measures edits of a 5 MB page through REST: deno run -A tests/bench/large_page.ts DIRECTORY [RUNS]
// DIRECTORY is any tree of Markdown. Set WIKI_COMMAND to measure another build. Times are medians in milliseconds.

import { createTempDirectory, startServer } from "../support/processes.ts";
import { createLongText, readCorpus } from "./corpus.ts";
import { fetchText, getMedian, LatencyProbe, readCpuTimeMs } from "./measure.ts";

const [directory, runCount = 7] = Deno.args;
if (!directory) throw new Error("usage: deno run -A tests/bench/large_page.ts DIRECTORY [RUNS]");
const corpus = readCorpus(directory);
const content = `${createLongText(corpus, 2.5e6)}\n## Middle section\n\nCounter 0.\n\n${
  createLongText(corpus.toReversed(), 2.5e6)
}`;

using tempDirectory = createTempDirectory();
using latencyProbe = new LatencyProbe();
const flags = ["-data", tempDirectory.path];
const sendRequest = (server, method, body) => fetchText(`${server.url}/api/v1/pages/large`, method, body);
{
  await using server = await startServer(flags);
  await sendRequest(server, "PUT", { content, allow_secret: true });
}
await using server = await startServer(flags);

async function measureEdits(count, createEdit) {
  const samples = [];
  for (let index = 0; index < count; index++) {
    const stopProbing = latencyProbe.start(`${server.url}/healthz`);
    const [start, startCpuMs] = [performance.now(), readCpuTimeMs(server.child.pid)];
    await sendRequest(server, "PATCH", createEdit(index));
    const durationMs = performance.now() - start;
    samples.push([durationMs, readCpuTimeMs(server.child.pid) - startCpuMs, await stopProbing()]);
  }
  const [time, cpu, latency] = [0, 1, 2].map((column) => getMedian(samples.map((sample) => sample[column])));
  return { time, "server CPU": cpu, "max latency of others": latency };
}

console.table({
  "first append in a process": await measureEdits(1, () => ({ op: "append", content: "First line." })),
  "append": await measureEdits(runCount, (index) => ({ op: "append", content: `Line ${index}.` })),
  "replace in the middle": await measureEdits(
    runCount,
    (index) => ({ op: "replace", find: `Counter ${index}.`, content: `Counter ${index + 1}.` }),
  ),
  "append to a section": await measureEdits(
    runCount,
    (index) => ({ op: "append", section: "Middle section", content: `Entry ${index}.` }),
  ),
});
