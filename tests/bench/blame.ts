// Measures the blame of a 70 KB page: deno run -A tests/bench/blame.ts [REVISIONS] [LINES_CHANGED_PER_REVISION]
// Set WIKI_COMMAND to measure another build. Equal digests mean equal results.

import { hash } from "node:crypto";
import { DatabaseSync } from "node:sqlite";
import { createTempDirectory, startServer } from "../support/processes.ts";
import { fetchText, readCpuTimeMs } from "./measure.ts";

const [revisionCount = 5000, changedLineCount = 1] = Deno.args.map(Number);
const LINE_COUNT = 1000;
const WRITES_PER_BATCH = 500;

using tempDirectory = createTempDirectory();
await using server = await startServer(["-data", tempDirectory.path]);
for (let start = 0; start < revisionCount; start += WRITES_PER_BATCH) {
  const writes = Array.from(
    { length: Math.min(WRITES_PER_BATCH, revisionCount - start) },
    (_, index) => ({ path: "page", content: `Revision ${start + index}` }),
  );
  await fetchText(`${server.url}/api/v1/batch`, "POST", { writes });
}

// Blame reads only the texts, and replacing them is much faster than writing 350 MB through the indexers.
{
  using db = new DatabaseSync(`${tempDirectory.path}/wiki.db`, { timeout: 30_000 });
  const createLine = (index, rev) => `Line ${index} of the page, last changed in revision ${rev}`.padEnd(69, ".");
  const lines = Array.from({ length: LINE_COUNT }, (_, index) => createLine(index, 0));
  const update = db.prepare("UPDATE bodies SET bytes = ? WHERE revision_id = ?");
  db.exec("BEGIN");
  for (let id = 1, seed = 1; id <= revisionCount; id++) {
    for (let count = 0; count < changedLineCount; count++) {
      // Line 0 never changes, so blame visits every revision.
      const index = 1 + (seed = seed * 48271 % 0x7fffffff) % (LINE_COUNT - 1);
      lines[index] = createLine(index, id);
    }
    update.run(new TextEncoder().encode(`${lines.join("\n")}\n`), id);
  }
  db.exec("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)");
}

const [start, startCpuMs] = [performance.now(), readCpuTimeMs(server.child.pid)];
const { lines } = JSON.parse(await fetchText(`${server.url}/api/v1/blame?path=page`));
console.table([{
  "time, ms": Math.round(performance.now() - start),
  "server CPU, ms": readCpuTimeMs(server.child.pid) - startCpuMs,
  digest: hash("sha256", String(lines.map(({ rev }) => rev))).slice(0, 12),
}]);
