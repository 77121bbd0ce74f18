import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Checkout } from "../../src/citations/checkout.ts";
import { formatCitation, parseCitation } from "../../src/citations/mod.ts";
import { createTempDirectory } from "../support/processes.ts";

export const ISOLATED_GIT_ENV = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** Creates a git repository in a temporary directory and commits `files`. With `git: false`, only writes them. */
export function createCodeRepository(files, { git: withGit = true, initArgs = [] } = {}) {
  const outside = Deno.realPathSync(Deno.makeTempDirSync());
  const root = join(outside, "repo");
  Deno.mkdirSync(root);
  function runGit(...args) {
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    const options = { args: [...identity, "-c", "maintenance.auto=false", ...args], cwd: root, env: ISOLATED_GIT_ENV };
    const { success, stdout, stderr } = new Deno.Command("git", options).outputSync();
    if (!success) throw new Error(new TextDecoder().decode(stderr));
    return new TextDecoder().decode(stdout).trim();
  }
  /** `changes` maps each path to its content, or to `null` to delete the file. */
  function writeFiles(changes) {
    for (const [path, content] of Object.entries(changes)) {
      const file = join(root, path);
      Deno.mkdirSync(dirname(file), { recursive: true });
      if (content === null) Deno.removeSync(file);
      else Deno.writeFileSync(file, typeof content === "string" ? new TextEncoder().encode(content) : content);
    }
  }
  function commitChanges(changes = {}) {
    writeFiles(changes);
    runGit("add", "-A");
    runGit("commit", "-q", "--allow-empty", "-m", "change");
  }
  if (withGit) runGit("init", "-q", ...initArgs);
  (withGit ? commitChanges : writeFiles)(files);
  const checkout = new Checkout(root);
  return {
    root,
    outside,
    checkout,
    git: runGit,
    write: writeFiles,
    commit: commitChanges,
    pin: async (anchor) => formatCitation(await checkout.pinAnchor(anchor)),
    check: async (entry, options?) => (await checkout.checkCitations([parseCitation(entry)], options))[0],
    [Symbol.dispose]: () => Deno.removeSync(outside, { recursive: true }),
  };
}

export const POOL_SOURCE = `export class Pool {
  acquire() {
    return this.free.pop();
  }
}

export function drain(pool) {
  while (pool.busy.length) pool.release(pool.busy.pop());
}
`;

/** Creates a git repository with `src/net/pool.ts`, `src/app.ts` and an ignored `.env`. */
export function createSampleProject() {
  const directory = createTempDirectory();
  const runGit = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args], {
      cwd: directory.path,
      stdio: "pipe",
      env: { ...Deno.env.toObject(), ...ISOLATED_GIT_ENV },
    });
  const writeFile = (file, text) => {
    mkdirSync(dirname(`${directory.path}/${file}`), { recursive: true });
    writeFileSync(`${directory.path}/${file}`, text);
  };
  runGit("init", "-b", "main");
  writeFile("src/net/pool.ts", POOL_SOURCE);
  writeFile("src/app.ts", "export const port = 80;\n");
  writeFile(".gitignore", ".env\ndata/\n");
  writeFile(".env", "KEY=1\n");
  runGit("add", "-A");
  runGit("commit", "-m", "start");
  return { ...directory, git: runGit, write: writeFile };
}

export const formatCitationStates = (code) => code.map(({ anchor, state }) => `${anchor} ${state}`);
