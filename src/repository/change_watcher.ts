import { encodeText, joinPath, logMessage } from "../core/mod.ts";
import { type DirectorySnapshot, takeDirectorySnapshot } from "./directory_snapshot.ts";

/**
 * The statfs(2) types of ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS. On a network or FUSE file system, inotify
 * does not report the changes that other hosts make.
 */
const LOCAL_FILE_SYSTEM_TYPES = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010];
/** IN_NONBLOCK and IN_CLOEXEC. */
const INIT_FLAGS = 0o4000 | 0o2000000;
/**
 * IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE, IN_DELETE_SELF and
 * IN_MOVE_SELF, with IN_ONLYDIR and IN_DONT_FOLLOW.
 */
const WATCH_MASK = 0xfce | 0x1000000 | 0x2000000;
const LIBC_SYMBOLS = {
  inotify_init1: { parameters: ["i32"], result: "i32" },
  inotify_add_watch: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  read: { parameters: ["i32", "buffer", "usize"], result: "isize" },
  close: { parameters: ["i32"], result: "i32" },
} as const;
/** The size of `struct inotify_event` without its name. It has four 32-bit fields: `wd`, `mask`, `cookie` and `len`. */
const EVENT_HEADER_BYTES = 16;
const eventBuffer = new Uint8Array(65_536);
const nameDecoder = new TextDecoder("utf-8", { ignoreBOM: true });

/**
 * Proves without a scan that a directory tree is unchanged, on Linux with a local file system. The kernel queues an
 * inotify event before the system call that caused it returns, so an empty queue rules out every earlier change.
 *
 * It calls inotify(7) directly. `Deno.watchFs` delivers events later from another thread, which also opens each changed
 * file, and so blocks forever on a FIFO.
 */
export class ChangeWatcher {
  #inotify?: { libc: Deno.DynamicLibrary<typeof LIBC_SYMBOLS>; descriptor: number };
  #isAvailable = Deno.build.os === "linux";
  /** The device and inode of the root, while the last snapshot is known to be current. */
  #rootId?: string;
  /** The relative name of each directory of the last snapshot, by its watch descriptor. */
  readonly #namesByWatch = new Map<number, string>();

  constructor(readonly root: string) {}

  /**
   * Whether nothing has changed since the last `takeSnapshot`.
   * @param isExpected Selects, by relative name, the entries whose changes so far do not count. The caller must verify
   * their state after this call, or else call `invalidate`.
   */
  isUnchanged(isExpected: (name: string) => boolean = () => false): boolean {
    for (let names; this.#rootId && (names = this.#readEvents()).length;) {
      if (!names.every((name) => name !== undefined && isExpected(name))) this.invalidate();
    }
    // A rename of an ancestor emits no event in the tree.
    if (this.#rootId && this.#readRootId() !== this.#rootId) this.invalidate();
    return !!this.#rootId;
  }

  /** Lists the tree. Each directory is watched before it is read, so that no change is between the two. */
  takeSnapshot(): DirectorySnapshot {
    this.#openInotify();
    while (this.#readEvents().length);
    this.#namesByWatch.clear();
    this.#rootId = this.#inotify && this.#readRootId();
    return takeDirectorySnapshot(this.root, (path, name) => {
      if (this.#rootId && !this.#addWatch(path, name)) this.invalidate();
    });
  }

  /** Makes the tree count as changed until the next `takeSnapshot`. */
  invalidate(): void {
    this.#rootId = undefined;
  }

  close(): void {
    this.#inotify?.libc.symbols.close(this.#inotify.descriptor);
    this.#inotify?.libc.close();
    this.#inotify = this.#rootId = undefined;
    this.#isAvailable = false;
  }

  #openInotify(): void {
    if (this.#inotify || !this.#isAvailable) return;
    try {
      const libc = Deno.dlopen("libc.so.6", LIBC_SYMBOLS);
      const descriptor = libc.symbols.inotify_init1(INIT_FLAGS);
      if (descriptor >= 0) return void (this.#inotify = { libc, descriptor });
      libc.close();
    } catch (error) {
      logMessage("debug", `cannot watch ${this.root}: ${(error as Error).message}`);
    }
    this.#isAvailable = false;
  }

  #addWatch(path: string, name: string): boolean {
    const { libc, descriptor } = this.#inotify!;
    try {
      const { type } = globalThis.process.getBuiltinModule("node:fs").statfsSync(path);
      if (!LOCAL_FILE_SYSTEM_TYPES.includes(type)) return false;
      const watch = libc.symbols.inotify_add_watch(descriptor, encodeText(`${path}\0`), WATCH_MASK);
      if (watch >= 0) this.#namesByWatch.set(watch, name);
      return watch >= 0;
    } catch {
      return false;
    }
  }

  /**
   * Consumes one buffer of queued events, and returns the relative name of each one's entry. The name is undefined for
   * an overflow of the queue, and for a directory that is no longer in the tree.
   */
  #readEvents(): (string | undefined)[] {
    const { libc, descriptor } = this.#inotify ?? {};
    const byteCount = libc ? libc.symbols.read(descriptor!, eventBuffer, BigInt(eventBuffer.length)) : 0;
    const names: (string | undefined)[] = [];
    for (let offset = 0; offset < byteCount;) {
      const [watch, , , nameByteCount] = new Int32Array(eventBuffer.buffer, offset, 4);
      const nameOffset = offset + EVENT_HEADER_BYTES;
      offset = nameOffset + nameByteCount;
      // The name is padded with NUL bytes, and is empty for an event of the watched directory itself.
      const baseName = nameDecoder.decode(eventBuffer.subarray(nameOffset, offset)).replace(/\0+$/, "");
      const directoryName = this.#namesByWatch.get(watch);
      names.push(directoryName === undefined ? undefined : joinPath(directoryName, baseName));
    }
    return names;
  }

  #readRootId(): string | undefined {
    try {
      const { dev, ino, isDirectory } = Deno.lstatSync(this.root);
      return isDirectory ? `${dev}:${ino}` : undefined;
    } catch {
      return undefined;
    }
  }
}
