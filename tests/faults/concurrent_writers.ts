import assert from "node:assert/strict";
import { connectStdio, createTempDirectory } from "../support/processes.ts";
import { computePercentile, runWikiSuccessfully, SeededRandom } from "./support.ts";

const SHARED_PAGE_COUNT = 100;

/** Starts `processCount` stdio servers that append to the same pages at maximum rate. Any error fails the run. */
export async function runConcurrentWriters(processCount, seconds, seed, maxWritesPerProcess = Infinity) {
  using tempDirectory = createTempDirectory();
  const random = new SeededRandom(seed);
  await using stack = new AsyncDisposableStack();
  const agents = await Promise.all(
    Array.from({ length: processCount }, async () => stack.use(await connectStdio(["-data", tempDirectory.path]))),
  );
  const lines = new Map(Array.from({ length: SHARED_PAGE_COUNT }, (_, index) => [`shared/p${index}`, ["start"]]));
  const paths = [...lines.keys()];
  for (const path of paths) await agents[0].call("wiki_create_page", { path, content: "start\n" });

  const latenciesMs = [];
  const deadline = Date.now() + seconds * 1000;
  const writeCounts = await Promise.all(agents.map(async (agent, agentIndex) => {
    let count = 0;
    for (; Date.now() < deadline && count < maxWritesPerProcess; count++) {
      const [path, content, start] = [random.pickItem(paths), `agent${agentIndex}line${count}`, performance.now()];
      await agent.call("wiki_edit_page", { path, op: "append", content });
      latenciesMs.push(Math.round(performance.now() - start));
      lines.get(path).push(content);
    }
    return count;
  }));

  for (const [path, expectedLines] of lines) {
    const { content, rev } = await agents[0].call("wiki_get_page", { path });
    assert.deepEqual([content.match(/\S+/g).sort(), rev], [expectedLines.sort(), expectedLines.length]);
  }
  await runWikiSuccessfully(["verify", "-data", tempDirectory.path]);
  return {
    writeCount: latenciesMs.length,
    writesPerProcess: { min: Math.min(...writeCounts), max: Math.max(...writeCounts) },
    latencyMs: {
      median: computePercentile(latenciesMs, 0.5),
      p99: computePercentile(latenciesMs, 0.99),
      max: computePercentile(latenciesMs, 1),
    },
  };
}
