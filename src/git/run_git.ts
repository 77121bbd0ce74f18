import { Buffer } from "node:buffer";
import { encodeText, quoteValue, tryStat, WikiError } from "../core/mod.ts";
import { buildGitEnvironment } from "./environment.ts";

const DEFAULT_TIMEOUT_MS = 20_000;
const MAX_MESSAGE_CHARS = 500;

/** Whether git can run in a new session, which has no controlling terminal, so ssh cannot prompt on `/dev/tty`. */
const HAS_PROCESS_SESSIONS = Deno.build.os !== "windows";

/** Commands that write neither the index nor a ref and so trigger no hook. They skip the lookup of config hooks. */
const HOOKLESS_COMMANDS = new Set(
  ("blame cat-file check-attr check-ignore config diff-files diff-index diff-tree for-each-ref grep log ls-files " +
    "ls-tree merge-base rev-list rev-parse show").split(" "),
);

/** A credential helper that reads environment variables, since process arguments are visible to other users. */
const CREDENTIAL_HELPER =
  `!f() { printf 'username=%s\\npassword=%s\\n' "$WIKI_GIT_USERNAME" "$WIKI_GIT_PASSWORD"; }; f`;

export type GitConfigEntry = readonly [key: string, value: string];

export interface GitCredentials {
  /** The credentials are sent only to the origin of this HTTP(S) URL. */
  url: string;
  username: string;
  password: string;
}

export interface GitOptions {
  /** The working directory, from which git discovers the repository unless `gitDir` is set. */
  cwd?: string;
  /** The repository's git directory, such as a bare clone. */
  gitDir?: string;
  /** Chunks for stdin. Default: none. */
  input?: Iterable<Uint8Array | string>;
  /** Default: 20,000. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** The exit codes that do not throw. Default: `[0]`. */
  acceptedExitCodes?: readonly number[];
  /** Allows access to a remote. Without it every protocol is disabled, including a partial clone's lazy fetch. */
  transport?: boolean;
  credentials?: GitCredentials;
  /** Ignores the user's config: system, global and from the environment. See `readTransportConfig`. */
  isolated?: boolean;
  /** Settings that override every config file, as with `git -c`. The values are not visible in the process list. */
  config?: readonly GitConfigEntry[];
  /** Additional environment variables, such as `GIT_LITERAL_PATHSPECS`. */
  env?: Record<string, string>;
}

export interface GitResult {
  exitCode: number;
  stdout: Uint8Array<ArrayBuffer>;
  /** Git's stderr on one line, without hints and credentials. */
  message: string;
}

export class GitNotInstalledError extends WikiError {
  constructor() {
    super("storage", "cannot run git: it is not installed");
  }
}

/**
 * Runs the system's git without prompts, hooks, fsmonitor or optional locks. `args[0]` is the subcommand; options
 * that precede it on a command line are passed in `options.config` or `options.env`.
 *
 * @throws {WikiError} `storage` if git cannot start, times out, is aborted or exits with a code that is not accepted.
 */
export async function runGit(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
  const { credentials, acceptedExitCodes = [0] } = options;
  const invocation = await prepareGitCommand(args, options);
  const { code: exitCode, stdout, stderr } = await runProcess(args[0], invocation.args, invocation.env, options);
  const message = formatStderr(stderr, credentials);
  if (acceptedExitCodes.includes(exitCode)) return { exitCode, stdout, message };
  throw createGitError(args[0], message || `exit code ${exitCode}`);
}

/**
 * Runs one of `HOOKLESS_COMMANDS` that reads no working tree, for a caller that cannot await. Returns its stdout.
 * @throws {WikiError} `storage` if git cannot start, times out or exits with a code other than 0.
 */
export function runGitSync(args: readonly string[], options: { cwd: string; timeoutMs: number }): string {
  // `Deno.Command.outputSync` has no timeout.
  const { error, status, stdout, stderr } = globalThis.process.getBuiltinModule("node:child_process").spawnSync(
    "git",
    args,
    { cwd: options.cwd, env: buildGitEnvironment({}), timeout: options.timeoutMs, killSignal: "SIGKILL" },
  );
  if (error) {
    const isTimeout = (error as NodeJS.ErrnoException).code === "ETIMEDOUT";
    throw createGitError(args[0], isTimeout ? `timed out after ${options.timeoutMs} ms` : error.message);
  }
  if (status !== 0) throw createGitError(args[0], formatStderr(stderr, undefined) || `exit code ${status}`);
  return stdout.toString();
}

/** Returns the full argument list and environment of the git process for `args`. */
export async function prepareGitCommand(
  args: readonly string[],
  options: GitOptions,
): Promise<{ args: string[]; env: Record<string, string> }> {
  const { gitDir, credentials } = options;
  const config: GitConfigEntry[] = [
    ...options.config ?? [],
    ["core.hooksPath", "/dev/null"],
    ["core.fsmonitor", "false"],
    ...(await listConfigHooks(args[0], options)).map((name) => [`hook.${name}.enabled`, "false"] as const),
  ];
  const env = { ...buildGitEnvironment(options), ...options.env };
  if (credentials) {
    // The empty value clears the user's credential helpers, which would otherwise store the password.
    config.push(["credential.helper", ""], [`credential.${new URL(credentials.url).origin}.helper`, CREDENTIAL_HELPER]);
    Object.assign(env, { WIKI_GIT_USERNAME: credentials.username, WIKI_GIT_PASSWORD: credentials.password });
  }
  // `--config-env` allows "=" in a key, which `-c` does not. Windows has no empty environment variables.
  const globalArgs = config.flatMap(([key, value], index) => {
    if (!value && !key.includes("=")) return ["-c", `${key}=`];
    env[`WIKI_GIT_CONFIG_${index}`] = value;
    return `--config-env=${key}=WIKI_GIT_CONFIG_${index}`;
  });
  if (gitDir) globalArgs.push(`--git-dir=${gitDir}`);
  return { args: [...globalArgs, ...args], env };
}

/**
 * Lists the hooks defined by `hook.<name>.event`. They ignore `core.hooksPath`, and git 2.54 disables them only by
 * name.
 */
async function listConfigHooks(command: string, options: GitOptions): Promise<string[]> {
  if (options.isolated || HOOKLESS_COMMANDS.has(command)) return [];
  const { cwd, gitDir, env, signal, timeoutMs } = options;
  const args = ["config", "-z", "--name-only", "--get-regexp", String.raw`^hook\..*\.event$`];
  const { stdout } = await runGit(args, { cwd, gitDir, env, signal, timeoutMs, acceptedExitCodes: [0, 1] });
  return new TextDecoder().decode(stdout).split("\0").filter(Boolean)
    .map((key) => key.slice("hook.".length, -".event".length));
}

async function runProcess(
  command: string,
  args: string[],
  env: Record<string, string>,
  { cwd, input, signal, transport, timeoutMs = DEFAULT_TIMEOUT_MS }: GitOptions,
): Promise<Deno.CommandOutput> {
  if (signal?.aborted) throw createGitError(command, "aborted");
  const detached = transport && HAS_PROCESS_SESSIONS;
  const child = spawnGit({ args, cwd, env, clearEnv: true, detached, stdin: input ? "piped" : "null" });
  const terminated = Promise.withResolvers<never>();
  const terminateProcess = (reason: string) => {
    // A transport helper outlives git and holds the pipes open, so the output is not awaited.
    terminated.reject(createGitError(command, reason));
    try {
      child.kill();
    } catch {
      // The process has already exited.
    }
  };
  const onAbort = () => terminateProcess("aborted");
  const timer = setTimeout(() => terminateProcess(`timed out after ${timeoutMs} ms`), timeoutMs);
  signal?.addEventListener("abort", onAbort);
  try {
    const [output, inputError] = await Promise.all([
      Promise.race([child.output(), terminated.promise]),
      input && writeInput(child.stdin, input).catch((error: unknown) => error),
    ]);
    // Any other input error is a broken pipe, whose cause is in git's exit code and message.
    if (inputError instanceof WikiError) throw inputError;
    return output;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", onAbort);
  }
}

export function spawnGit(options: Deno.CommandOptions & { cwd?: string }): Deno.ChildProcess {
  try {
    const child = new Deno.Command("git", { stdin: "piped", ...options, stdout: "piped", stderr: "piped" }).spawn();
    child.ref();
    return child;
  } catch (error) {
    if (options.cwd && !tryStat(options.cwd)) {
      throw new WikiError("storage", `cannot run git: the directory ${quoteValue(options.cwd)} does not exist`);
    }
    if (error instanceof Deno.errors.NotFound) throw new GitNotInstalledError();
    throw new WikiError("storage", `cannot run git: ${(error as Error).message}`);
  }
}

async function writeInput(stdin: WritableStream<Uint8Array>, input: Iterable<Uint8Array | string>): Promise<void> {
  const writer = stdin.getWriter();
  try {
    for (const chunk of input) await writer.write(typeof chunk === "string" ? encodeText(chunk) : chunk);
  } finally {
    await writer.close().catch(() => {});
  }
}

/**
 * Formats `stderr` as one line and redacts `credentials`, which a remote may echo. If the password is empty or
 * "x-oauth-basic", the username is redacted, since GitHub accepts a token as the username.
 */
export function formatStderr(stderr: Uint8Array, credentials: GitCredentials | undefined): string {
  const { username, password } = credentials ?? {};
  const secret = password && password !== "x-oauth-basic" ? password : username;
  const encodings = secret
    ? [Buffer.from(`${username}:${password}`).toString("base64"), secret, encodeURIComponent(secret)]
    : [];
  const redacted = encodings.reduce((text, form) => text.replaceAll(form, "***"), new TextDecoder().decode(stderr));
  return redacted.split(/[\r\n]+/).map((line) => line.trim()).filter((line) => line && !line.startsWith("hint:"))
    .join(" ").replace(/\p{Cc}/gu, "").slice(0, MAX_MESSAGE_CHARS).toWellFormed();
}

export function createGitError(command: string, reason: string): WikiError {
  return new WikiError("storage", `git ${command} failed: ${reason}`);
}
