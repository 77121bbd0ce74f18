import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { quoteShellArgument } from "../../src/core/mod.ts";
import { createCodeRepository, ISOLATED_GIT_ENV } from "../citations/repository.ts";
import { runCli } from "../support/cli.ts";
import { runWiki, WIKI_COMMAND } from "../support/processes.ts";

/** Creates a git repository with `files`, an isolated home directory next to it, and `wiki` on PATH. */
export function createAgentProject(files = {}, options = {}) {
  const repository = createCodeRepository({ "README.md": "A project\n", ...files }, options);
  const home = join(repository.outside, "home");
  Deno.mkdirSync(home, { recursive: true });
  const binDirectory = join(repository.outside, "bin");
  Deno.mkdirSync(binDirectory);
  const launcher = `#!/bin/sh\nexec ${WIKI_COMMAND.map(quoteShellArgument).join(" ")} "$@"\n`;
  Deno.writeTextFileSync(join(binDirectory, "wiki"), launcher, { mode: 0o755 });
  const env = {
    ...ISOLATED_GIT_ENV,
    HOME: home,
    XDG_DATA_HOME: join(home, "data"),
    XDG_CACHE_HOME: join(home, "cache"),
    PATH: [binDirectory, Deno.env.get("PATH")].join(delimiter),
  };
  const getOptions = (options) => ({ cwd: repository.root, ...options, env: { ...env, ...options?.env } });
  const readFile = (file) => readFileSync(join(repository.root, file), "utf8");
  return {
    ...repository,
    home,
    env,
    readFile,
    readJson: (file) => JSON.parse(readFile(file)),
    wiki: (args, options) => runCli(args, getOptions(options)),
    runInNewProcess: (args, options) => runWiki(args, getOptions(options)),
    /** Returns the text of each file in the working tree by path, with null for a directory. */
    takeSnapshot: () =>
      Object.fromEntries(
        readdirSync(repository.root, { recursive: true, withFileTypes: true })
          .map(({ parentPath, name }) => relative(repository.root, join(parentPath, name)))
          .filter((file) => !file.startsWith(".git/"))
          .map((file) => [file, lstatSync(join(repository.root, file)).isDirectory() ? null : readFile(file)]),
      ),
  };
}

/** Runs `commandLine` with `sh -c`, as a client runs a hook. */
export async function runInShell(commandLine, { stdin = "", ...options } = {}) {
  const child = new Deno.Command("sh", {
    args: ["-c", commandLine],
    stdin: "piped",
    stdout: "piped",
    stderr: "piped",
    ...options,
  })
    .spawn();
  const [{ code, stdout, stderr }] = await Promise.all([
    child.output(),
    new Blob([stdin]).stream().pipeTo(child.stdin).catch(() => {}),
  ]);
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}
