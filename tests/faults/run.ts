// Long-running fault tests: `run.ts [kills COUNT
// crowd SECONDS
// load MINUTES
// disk DIRECTORY] [SEED]`.
// Without a name, the first three run in sequence.
import { runConcurrentWriters } from "./concurrent_writers.ts";
import { fillDisk } from "./full_disk.ts";
import { runKillTest } from "./kill_processes.ts";
import { runMixedLoad } from "./mixed_load.ts";

const RUNS = {
  kills: (count = 1000, seed) => runKillTest(Number(count), seed),
  crowd: (seconds = 60, seed) => runConcurrentWriters(16, Number(seconds), seed),
  load: (minutes = 20, seed) => runMixedLoad(Number(minutes), seed),
  disk: (directory = ".", seed) => fillDisk(directory, seed),
};

const [runName, argument, seed = "1"] = Deno.args;
if (runName && !Object.hasOwn(RUNS, runName)) {
  throw new Error(`expected one of ${Object.keys(RUNS).join(", ")}; got ${runName}`);
}
for (const name of runName ? [runName] : ["kills", "crowd", "load"]) {
  console.log(name, JSON.stringify(await RUNS[name](argument, Number(seed))));
}
