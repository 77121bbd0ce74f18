// Measures one import, with GNU time: deno run -A tests/bench/import.ts DIRECTORY
// Set WIKI_COMMAND to measure another build.

import { createTempDirectory, runWiki, WIKI_COMMAND } from "../support/processes.ts";

const [directory] = Deno.args;
if (!directory) throw new Error("usage: deno run -A tests/bench/import.ts DIRECTORY");
using tempDirectory = createTempDirectory();
const { code, stderr } = await runWiki(["import", directory, "-data", tempDirectory.path], {
  program: ["/usr/bin/time", "--format=%e %U %S %M", ...WIKI_COMMAND],
});
if (code) throw new Error(stderr);
const [seconds, userSeconds, systemSeconds, peakKib] = stderr.trim().split("\n").at(-1).split(" ").map(Number);
console.table([{
  "time, s": seconds,
  "CPU, s": Number((userSeconds + systemSeconds).toFixed(1)),
  "peak memory, MB": Math.round(peakKib / 1024),
}]);
