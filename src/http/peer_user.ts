import { Buffer } from "node:buffer";
import { SocketAddress } from "node:net";
import { endianness } from "node:os";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";

/**
 * Lookups are retried because the kernel generates the socket table one memory page at a time, and can skip a row if
 * sockets close during the read.
 */
const LOOKUP_ATTEMPTS = 3;
const WILDCARD_ADDRESSES = ["0.0.0.0", "::"];

type Endpoint = Pick<Deno.NetAddr, "hostname" | "port">;

/** A row of /proc/net/tcp or tcp6. An IPv4-mapped address is given as IPv4. */
export interface SocketRow {
  local: Endpoint;
  remote: Endpoint;
  uid: number;
  inode: string;
}

/** The server-side socket of a connection whose client runs as the server's OS user. */
interface VerifiedSocket {
  inode: string;
  /** The socket's link under /proc/self/fd, resolved on the connection's second request. */
  fdPath?: string;
}

/** Checks on Linux that the client of a loopback connection runs as the same OS user as the server. */
export class PeerUidVerifier {
  /** Verified connections with no request in progress, by the client's address and port. */
  readonly #idleConnections = new LRUCache<string, VerifiedSocket>({ max: 10_000 });
  readonly #tableReads = pLimit(1);
  #nextTable?: Promise<SocketRow[]>;

  constructor(private readonly listener: Endpoint) {}

  /**
   * Returns the reason that verification as the server's OS user failed, or undefined on success. Systems other than
   * Linux have no socket table, so every client is accepted.
   *
   * `Deno.serve` does not identify connections, and another user can reuse a client's port. A result is therefore
   * reused only while the server's socket is still open. The server closes an idle socket as soon as its client does,
   * but may not close one with a request in progress, so the result is cached only between requests.
   */
  async getDenialReason(info: Deno.ServeHandlerInfo<Deno.NetAddr>): Promise<string | undefined> {
    if (Deno.build.os !== "linux") return undefined;
    const { remoteAddr, completed } = info;
    // `completed` rejects if the response cannot be sent.
    const isDelivered = completed.then(() => true, () => false);
    const key = `${remoteAddr.hostname} ${remoteAddr.port}`;
    const cached = this.#idleConnections.get(key);
    this.#idleConnections.delete(key);
    const result = cached && isSocketOpen(cached) ? cached : await this.#verifyPeer(remoteAddr);
    if (typeof result === "string") return result;
    isDelivered.then((isReusable) => isReusable && this.#idleConnections.set(key, result));
  }

  async #verifyPeer(peer: Endpoint): Promise<VerifiedSocket | string> {
    for (let attempt = 0; attempt < LOOKUP_ATTEMPTS; attempt++) {
      let rows: SocketRow[];
      try {
        rows = await this.#readTable();
      } catch (error) {
        return `the server cannot identify the connection's OS user (${(error as Error).message})`;
      }
      const connection = findConnectionSockets(rows, this.listener, peer);
      if (!connection) continue;
      const { client, server } = connection;
      return client.uid === Deno.uid()
        ? { inode: server.inode }
        : `the connection belongs to OS user ${client.uid}, who is not the server's user`;
    }
    return "the client's socket is not in /proc/net/tcp, as when it connects from outside WSL or a container";
  }

  /** Coalesces concurrent calls into one read of the socket table, which starts after all of them. */
  #readTable(): Promise<SocketRow[]> {
    return this.#nextTable ??= this.#tableReads(async () => {
      this.#nextTable = undefined;
      const tables = await Promise.all([
        Deno.readTextFile("/proc/net/tcp"),
        // The file is absent when IPv6 is disabled.
        Deno.readTextFile("/proc/net/tcp6").catch((error) =>
          error instanceof Deno.errors.NotFound ? "" : Promise.reject(error)
        ),
      ]);
      return tables.flatMap(parseSocketTable);
    });
  }
}

/**
 * Returns the sockets that a process has open. A closed socket has inode 0 and may have uid 0 regardless of its owner.
 */
export function parseSocketTable(text: string): SocketRow[] {
  return text.split("\n").slice(1).flatMap((line) => {
    const [, local, remote, , , , , uid, , inode = "0"] = line.trim().split(/\s+/, 10);
    return inode === "0" ? [] : { local: parseEndpoint(local), remote: parseEndpoint(remote), uid: Number(uid), inode };
  });
}

/**
 * Finds both sockets of the connection from `peer` to `listener`. On a wildcard listener, one client address and port
 * can have connections to several local addresses; the request's connection is then ambiguous, and the result is
 * undefined.
 */
export function findConnectionSockets(
  rows: SocketRow[],
  listener: Endpoint,
  peer: Endpoint,
): { client: SocketRow; server: SocketRow } | undefined {
  const isWildcard = WILDCARD_ADDRESSES.includes(listener.hostname);
  const servers = rows.filter(({ local, remote }) =>
    isSameEndpoint(remote, peer) && (isWildcard ? local.port === listener.port : isSameEndpoint(local, listener))
  );
  const [server] = servers;
  if (!server || servers.some(({ inode }) => inode !== server.inode)) return undefined;
  const client = rows.find(({ local, remote }) => isSameEndpoint(local, peer) && isSameEndpoint(remote, server.local));
  return client && { client, server };
}

function isSameEndpoint(left: Endpoint, right: Endpoint): boolean {
  return left.port === right.port && unmapAddress(left.hostname) === unmapAddress(right.hostname);
}

function unmapAddress(address: string): string {
  return address.replace(/^::ffff:(?=\d+\.)/, "");
}

/** Parses a socket table endpoint: an address as 32-bit words in host byte order, and a hexadecimal port. */
function parseEndpoint(text: string): Endpoint {
  const [hexAddress, hexPort] = text.split(":");
  const bytes = Buffer.from(hexAddress, "hex");
  if (endianness() === "LE") bytes.swap32();
  const hostname = bytes.length === 4
    ? bytes.join(".")
    : new SocketAddress({ address: bytes.toString("hex").match(/.{4}/g)!.join(":"), family: "ipv6" }).address;
  return { hostname: unmapAddress(hostname), port: parseInt(hexPort, 16) };
}

function isSocketOpen(socket: VerifiedSocket): boolean {
  const isLinkToSocket = (fdPath: string) => {
    try {
      return Deno.readLinkSync(fdPath) === `socket:[${socket.inode}]`;
    } catch {
      // The descriptor is closed.
      return false;
    }
  };
  if (socket.fdPath) return isLinkToSocket(socket.fdPath);
  socket.fdPath = [...Deno.readDirSync("/proc/self/fd")].map(({ name }) => `/proc/self/fd/${name}`)
    .findLast(isLinkToSocket);
  return socket.fdPath !== undefined;
}
