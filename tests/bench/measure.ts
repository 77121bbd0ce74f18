import { readFileSync } from "node:fs";

const TIME_BUDGET_MS = 2500;
const MS_PER_CLOCK_TICK = 10;

let nextCallIndex = 0;

export function getMedian(values) {
  return Number(values.toSorted((a, b) => a - b)[values.length >> 1].toPrecision(2));
}

/** Returns the median duration of up to `maxCallCount` calls. Each gets a unique index, so that no input repeats. */
export async function measureMedian(call, maxCallCount = 60) {
  const durations = [];
  for (
    const deadline = performance.now() + TIME_BUDGET_MS;
    durations.length < maxCallCount && (durations.length < 3 || performance.now() < deadline);
  ) {
    const start = performance.now();
    await call(nextCallIndex++);
    durations.push(performance.now() - start);
  }
  return getMedian(durations);
}

export async function fetchText(url, method, body) {
  const response = await fetch(url, { method, body: body && JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${url}: ${text.slice(0, 300)}`);
  return text;
}

/** Returns the user and system time that all threads of the process `pid` have used. It needs Linux. */
export function readCpuTimeMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * MS_PER_CLOCK_TICK;
}

/** A second HTTP client, which measures how long the server delays other requests. */
export class LatencyProbe {
  #worker = new Worker(new URL("./latency_worker.ts", import.meta.url), { type: "module" });

  /** Polls `url`. Returns a function that stops polling and resolves to the maximum latency in milliseconds. */
  start(url) {
    const { promise, resolve } = Promise.withResolvers();
    this.#worker.onmessage = ({ data }) => resolve(Math.round(data));
    this.#worker.postMessage(url);
    return () => (this.#worker.postMessage(null), promise);
  }

  [Symbol.dispose]() {
    this.#worker.terminate();
  }
}
