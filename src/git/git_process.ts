import { Buffer } from "node:buffer";
import { encodeText } from "../core/mod.ts";
import { createGitError, formatStderr, type GitOptions, prepareGitCommand, spawnGit } from "./run_git.ts";

const LINE_FEED = 10;

/**
 * A running git command whose output is read as it arrives, such as `cat-file --batch` or a `rev-list` that may not be
 * needed in full. It has the restrictions of `runGit` and no timeout. Reads must not overlap. Disposal terminates it.
 */
export class GitProcess implements AsyncDisposable {
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #stderr: Promise<Uint8Array>;
  #buffer: Uint8Array = new Uint8Array();

  private constructor(
    private readonly command: string,
    private readonly child: Deno.ChildProcess,
    private readonly signal?: AbortSignal,
  ) {
    this.#reader = child.stdout.getReader();
    this.#writer = child.stdin.getWriter();
    this.#stderr = child.stderr.bytes();
    signal?.addEventListener("abort", this.#terminate);
  }

  /** @throws {WikiError} `storage` if git cannot start or `options.signal` has aborted. */
  static async start(
    args: readonly string[],
    options: Pick<GitOptions, "cwd" | "env" | "signal">,
  ): Promise<GitProcess> {
    const invocation = await prepareGitCommand(args, options);
    if (options.signal?.aborted) throw createGitError(args[0], "aborted");
    return new GitProcess(args[0], spawnGit({ ...invocation, cwd: options.cwd, clearEnv: true }), options.signal);
  }

  /** Queues `text` for stdin. A broken pipe is reported by the next read. */
  writeText(text: string): void {
    this.#writer.write(encodeText(text)).catch(() => {});
  }

  /**
   * Returns the next line without its terminator, or undefined at the end of the output.
   * @throws {WikiError} `storage` if git has failed or was aborted.
   */
  async readLine(): Promise<string | undefined> {
    while (!this.#buffer.includes(LINE_FEED)) if (!await this.#fillBuffer(this.#buffer.length + 1)) return undefined;
    return new TextDecoder().decode(this.#takeBytes(this.#buffer.indexOf(LINE_FEED) + 1).subarray(0, -1));
  }

  /** @throws {WikiError} `storage` if the output ends before `byteCount` bytes. */
  async readBytes(byteCount: number): Promise<Uint8Array> {
    if (!await this.#fillBuffer(byteCount)) throw createGitError(this.command, "the output is truncated");
    return this.#takeBytes(byteCount);
  }

  /** Whether `readLine` would return without waiting for git. */
  hasBufferedLine(): boolean {
    return this.#buffer.includes(LINE_FEED);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.signal?.removeEventListener("abort", this.#terminate);
    this.#terminate();
    await Promise.allSettled([this.#writer.abort(), this.#reader.cancel(), this.#stderr, this.child.status]);
  }

  #takeBytes(byteCount: number): Uint8Array {
    const bytes = this.#buffer.subarray(0, byteCount);
    this.#buffer = this.#buffer.subarray(byteCount);
    return bytes;
  }

  /** Reads until the buffer has `byteCount` bytes. Returns false if git exits successfully first. */
  async #fillBuffer(byteCount: number): Promise<boolean> {
    const chunks = this.#buffer.length ? [this.#buffer] : [];
    for (let length = this.#buffer.length; length < byteCount;) {
      const { value: chunk } = await this.#reader.read();
      if (!chunk) {
        const { success, code } = await this.child.status;
        if (success) return false;
        const message = this.signal?.aborted ? "aborted" : formatStderr(await this.#stderr, undefined);
        throw createGitError(this.command, message || `exit code ${code}`);
      }
      chunks.push(chunk);
      length += chunk.length;
    }
    this.#buffer = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
    return true;
  }

  readonly #terminate = (): void => {
    try {
      this.child.kill();
    } catch {
      // The process has already exited.
    }
  };
}
