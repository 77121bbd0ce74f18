import { type Database, sql } from "../store/mod.ts";
import { decodeIntegers, encodeIntegers } from "./term_index.ts";

// The parents of every indexed commit. It only grows, and each search walks it from its own HEAD, so all branches,
// worktrees and clones share one index without any state of their own.

/** `nodes` is a sequence of 32-bit integers: for each node its id, `length`, the number of parents, and their ids. */
export const COMMIT_GRAPH_SCHEMA = "CREATE TABLE graph (id INTEGER PRIMARY KEY, nodes BLOB NOT NULL);";

const NODE_FIELD = { id: 0, length: 1, parentCount: 2, parents: 3 };
const UNKNOWN_PARENTS = -1;
/** Nodes are appended to the last row until it has this size. */
const MAX_ROW_BYTES = 64 * 1024;

export interface CommitNode {
  id: number;
  /** The word count of the message. */
  length: number;
  /** Undefined for a commit at which a shallow clone ends. */
  parentIds?: number[];
}

/** The indexed part of one checkout's history. */
export interface ReachableCommits {
  /** See `DocumentSet.lengths`. */
  lengths: Uint16Array;
  /** The reachable commits that must be read from git before the walk can continue past them. */
  missingIds: number[];
}

/** Appends `nodes` in the current transaction. A node replaces an earlier one with the same id. */
export function appendCommitNodes(db: Database, nodes: readonly CommitNode[]): void {
  const bytes = encodeIntegers(
    nodes.flatMap((
      { id, length, parentIds },
    ) => [id, length, parentIds?.length ?? UNKNOWN_PARENTS, ...parentIds ?? []]),
  );
  const isAppended = db.runAndDetectChange(sql`
    UPDATE graph SET nodes = CAST(nodes || ${bytes} AS BLOB)
    WHERE id = (SELECT max(id) FROM graph) AND length(nodes) < ${MAX_ROW_BYTES}`);
  if (!isAppended) db.run(sql`INSERT INTO graph (nodes) VALUES (${bytes})`);
}

/**
 * Walks the graph from `headId`, but not past `shallowIds`.
 * @param idBound An exclusive upper bound on the commit ids.
 */
export function findReachableCommits(
  db: Database,
  headId: number,
  shallowIds: ReadonlySet<number>,
  idBound: number,
): ReachableCommits {
  const graph = readGraph(db);
  const offsets = new Int32Array(idBound).fill(-1);
  for (let offset = 0; offset < graph.length;) {
    offsets[graph[offset + NODE_FIELD.id]] = offset;
    offset += NODE_FIELD.parents + Math.max(0, graph[offset + NODE_FIELD.parentCount]);
  }
  const lengths = new Uint16Array(idBound);
  const missingIds = new Set<number>();
  const isShallow = shallowIds.size > 0;
  for (const stack = [headId]; stack.length;) {
    const id = stack.pop()!;
    const offset = offsets[id];
    if (offset < 0) missingIds.add(id);
    if (offset < 0 || lengths[id]) continue;
    lengths[id] = graph[offset + NODE_FIELD.length];
    if (isShallow && shallowIds.has(id)) continue;
    const parentCount = graph[offset + NODE_FIELD.parentCount];
    if (parentCount === UNKNOWN_PARENTS) missingIds.add(id);
    for (let index = 0; index < parentCount; index++) stack.push(graph[offset + NODE_FIELD.parents + index]);
  }
  return { lengths, missingIds: [...missingIds] };
}

function readGraph(db: Database): Int32Array {
  const rows = db.all<{ nodes: Uint8Array }>(sql`SELECT nodes FROM graph ORDER BY id`);
  const bytes = new Uint8Array(rows.reduce((size, { nodes }) => size + nodes.length, 0));
  let offset = 0;
  for (const { nodes } of rows) {
    bytes.set(nodes, offset);
    offset += nodes.length;
  }
  return decodeIntegers(bytes);
}
