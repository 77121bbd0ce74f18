import { dirname, join } from "node:path";
import { LRUCache } from "lru-cache";
import { encodeText, logMessage, VERSION, writeFileAtomically } from "../core/mod.ts";
import { computeTextHash } from "./text_hash.ts";

/** Increment it when a change to the algorithm or to an entry's fields invalidates stored entries. */
const CACHE_FORMAT = 1;
/** A key's hash selects one of this many files, and a colliding key replaces it, so the cache needs no eviction. */
const FILE_COUNT = 4096;

const memoryCache = new LRUCache<string, object>({
  maxSize: 8_000_000,
  sizeCalculation: (value, key) => key.length + JSON.stringify(value).length,
});

/** A cache in memory and on disk for values that depend only on their key, which includes a git object id. */
export class DiskCache<Value extends object> {
  /**
   * @param namespace A prefix for the keys, which identifies the type of `Value` and the repository's state.
   * @param getDirectory Returns the cache directory, or undefined to use only memory.
   */
  constructor(private readonly namespace: string, private readonly getDirectory: () => string | undefined) {}

  readEntry(key: string): Value | undefined {
    const fullKey = this.#getFullKey(key);
    if (memoryCache.has(fullKey)) return memoryCache.get(fullKey) as Value;
    try {
      const path = this.#getPath(fullKey);
      const entry = path && JSON.parse(Deno.readTextFileSync(path));
      if (entry?.key !== fullKey) return undefined;
      memoryCache.set(fullKey, entry.value);
      return entry.value;
    } catch {
      // An absent, unreadable or truncated file is a cache miss.
      return undefined;
    }
  }

  writeEntry(key: string, value: Value): void {
    const fullKey = this.#getFullKey(key);
    memoryCache.set(fullKey, value);
    try {
      const path = this.#getPath(fullKey);
      if (!path) return;
      Deno.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      writeFileAtomically(path, encodeText(JSON.stringify({ key: fullKey, value })), { mode: 0o600, flush: false });
    } catch (error) {
      logMessage("debug", "cannot write the disk cache", { error: (error as Error).message });
    }
  }

  #getFullKey(key: string): string {
    return `${VERSION} ${CACHE_FORMAT} ${this.namespace} ${key}`;
  }

  #getPath(fullKey: string): string | undefined {
    const directory = this.getDirectory();
    return directory && join(directory, `${computeTextHash(fullKey) % FILE_COUNT}.json`);
  }
}
