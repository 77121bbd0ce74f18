const MB = 1024 * 1024;

/** Limits on input sizes, counts and durations. docs/limits.md lists them in the same order. */
export const LIMITS = {
  pageBytes: 16 * MB,
  fileBytes: 50 * MB,
  /** The maximum request body size. It exceeds `pageBytes` to allow for JSON escaping of the page text. */
  requestBytes: 64 * MB,
  /** The total size of in-flight request bodies of up to 1 MB. Larger bodies share `requestBytes`. */
  smallBodyPoolBytes: 16 * MB,
  bodyQueueTimeoutMs: 30_000,
  bodyStallTimeoutMs: 10_000,
  frontMatterBytes: MB / 4,
  pageLinks: 50_000,
  pageBlocks: 300_000,
  pageInlineNodes: 2_000_000,
  pathBytes: 1024,
  pathSegmentBytes: 255,
  pathDepth: 32,
  titleChars: 500,
  authorChars: 200,
  commentChars: 4000,
  logEntryChars: 20_000,
  queryChars: 4000,
  listItems: 1000,
  treeDepth: 5,
  treeNodes: 2000,
  batchWrites: 500,
  citations: 200,
  contextFiles: 5000,
  /** The stored length of one commit message or transcript message. */
  recalledMessageChars: 100_000,
  transcriptLineBytes: 64 * MB,
  mcpConnections: 1000,
  mcpIdleTimeoutMs: 2 * 60 * 60_000,
  eventStreams: 1000,
  failedSignInsPerMinute: 30,
  lockTimeoutMs: 30_000,
  workerTaskTimeoutMs: 30_000,
} as const;
