import { globSync, rmSync, statfsSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

// Usage: run.ts [PATH...] [DENO_TEST_FLAG...], where a flag has the form --name or --name=value.
//
// Runs the test files under each PATH, or else all that have no task of their own. `deno test` loads each file into a new
// isolate, where importing and compiling the source again takes longer than most files' tests. So this script passes it
// one generated module per job, each of which imports a share of the files. A test file must therefore restore any
// global state that it changes, and must not use `Deno.test.beforeEach` or its relatives, which apply to a whole module.

/** The directories under tests/ that have their own task. */
const SEPARATE_SUITES = ["clients", "faults", "integration", "shipping", "smoke"];

/** One more job than cores uses the time in which a test waits for a timer. */
const JOB_COUNT = Number(Deno.env.get("DENO_JOBS") ?? Math.min(navigator.hardwareConcurrency + 1, 8));

const MEMORY_FILE_SYSTEM = "/dev/shm";
const MIN_FREE_BYTES = 2 * 2 ** 30;

function listTestFiles(paths) {
  if (paths.length) {
    return paths.flatMap((path) => Deno.statSync(path).isFile ? path : globSync(join(path, "**/*_test.ts")).sort());
  }
  const exclude = SEPARATE_SUITES.map((name) => `tests/${name}`);
  return globSync("tests/**/*_test.ts", { exclude }).sort();
}

/** Whether scratch files can be kept in memory, where `fsync` is free. In a container it is small and `noexec`. */
function canUseMemoryFileSystem() {
  if (Deno.build.os !== "linux" || Deno.env.has("TMPDIR")) return false;
  const mount = Deno.readTextFileSync("/proc/mounts").split("\n").map((line) => line.split(" "))
    .findLast(([, mountPoint]) => mountPoint === MEMORY_FILE_SYSTEM);
  if (!mount || /\b(noexec|ro)\b/.test(mount[3])) return false;
  const { bavail, bsize } = statfsSync(MEMORY_FILE_SYSTEM);
  return bavail * bsize >= MIN_FREE_BYTES;
}

/** Distributes `files` over one module per job in `directory`, and returns the modules' paths. */
function writeJobModules(files, directory) {
  const filesByJob = Map.groupBy(files, (_, index) => index % JOB_COUNT);
  return [...filesByJob].map(([jobIndex, jobFiles]) => {
    const path = join(directory, `job_${jobIndex}.js`);
    const imports = jobFiles.map((file) => `import ${JSON.stringify(pathToFileURL(resolve(file)))};\n`);
    Deno.writeTextFileSync(path, imports.join(""));
    return path;
  });
}

const { flags = [], paths = [] } = Object.groupBy(Deno.args, (arg) => arg.startsWith("-") ? "flags" : "paths");
const testFiles = listTestFiles(paths);
if (!testFiles.length) throw new Error(`no test files in ${paths.join(", ") || "tests/"}`);

const scratchDirectory = Deno.makeTempDirSync({
  prefix: "whywiki-tests-",
  ...canUseMemoryFileSystem() && { dir: MEMORY_FILE_SYSTEM },
});
try {
  // Some tests run the program as another user.
  if (Deno.build.os !== "windows") Deno.chmodSync(scratchDirectory, 0o1777);
  const child = new Deno.Command(Deno.execPath(), {
    args: ["test", "-A", "--no-check", "--parallel", ...flags, ...writeJobModules(testFiles, scratchDirectory)],
    env: { DENO_JOBS: String(JOB_COUNT), TMPDIR: scratchDirectory, WIKI_TEST_HOME: join(scratchDirectory, "home") },
  }).spawn();
  // The listeners keep this process alive until it has removed the scratch directory.
  for (const signal of ["SIGINT", "SIGTERM"]) Deno.addSignalListener(signal, () => child.kill(signal));
  Deno.exitCode = (await child.status).code;
} finally {
  rmSync(scratchDirectory, { recursive: true, force: true, maxRetries: 5 });
}
