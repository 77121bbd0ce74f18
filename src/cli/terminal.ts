import { Buffer } from "node:buffer";
import type { SingleBar } from "cli-progress";
import { encodeText, requireModule } from "../core/mod.ts";

/** Writes `text` to stdout, looping over partial writes. No newline is appended. */
export function writeStdout(text: string): void {
  for (let remaining = encodeText(text); remaining.length;) {
    remaining = remaining.subarray(Deno.stdout.writeSync(remaining));
  }
}

/** Reads all of stdin without web streams, which are slow to load. */
export async function readStdin(): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for (const buffer = new Uint8Array(65_536);;) {
    const byteCount = await Deno.stdin.read(buffer);
    if (byteCount === null) return Buffer.concat(chunks);
    chunks.push(buffer.slice(0, byteCount));
  }
}

/** Formats `count` with the regular plural of `noun`, as in "1 page" or "1,200 pages". */
export function formatCountWithNoun(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

export interface ProgressBar extends Disposable {
  update(completedCount: number, total: number): void;
}

/** Creates a progress bar on stderr. If stderr is not a terminal, the first update prints `label` once instead. */
export function createProgressBar(label: string): ProgressBar {
  let isStarted = false;
  let bar: SingleBar | undefined;
  return {
    update(completedCount, total) {
      if (!isStarted) {
        isStarted = true;
        if (Deno.stderr.isTerminal()) bar = startTerminalBar(label, total);
        else console.error(`${label}…`);
      }
      bar?.setTotal(total);
      bar?.update(completedCount);
    },
    [Symbol.dispose]: () => bar?.stop(),
  };
}

function startTerminalBar(label: string, total: number): SingleBar {
  const { SingleBar, Presets } = requireModule<typeof import("./progress_library.ts")>(
    new URL("./progress_library.ts", import.meta.url),
  ).cliProgress;
  const bar = new SingleBar(
    { format: `${label} {bar} {value}/{total}`, clearOnComplete: true, linewrap: true },
    Presets.shades_classic,
  );
  bar.start(total, 0);
  return bar;
}

/** Resolves on SIGINT or SIGTERM (SIGBREAK on Windows). */
export function waitForShutdownSignal(): Promise<void> {
  const signals: Deno.Signal[] = Deno.build.os === "windows" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM"];
  return new Promise((resolve) => signals.forEach((signal) => Deno.addSignalListener(signal, resolve)));
}
