import * as z from "zod";
import { tryStat, VERSION, WikiError } from "../core/mod.ts";
import { getEmbeddingProgress } from "../embeddings/mod.ts";
import { countPages, getWalPath, queryChanges } from "../store/mod.ts";
import { listGitSyncStates } from "../sync/state/mod.ts";
import { defineOperation, HISTOGRAM_BOUNDS_SECONDS, operationHistograms } from "./operation.ts";
import { createTimestampSchema } from "./output_schemas.ts";

const createGitStateSchema = () => z.strictObject({
  section: z.string(),
  url: z.string().describe("Without credentials"),
  read_only: z.boolean(),
  state: z.enum(["ok", "pending", "failing"]),
  commit: z.string().optional(),
  unpushed: z.int().describe("Changes not yet pushed, counted up to 1,000"),
  pulled_at: createTimestampSchema().optional(),
  pushed_at: createTimestampSchema().optional(),
  error: z.string().optional().describe("Why the last attempt failed"),
  skipped: z.array(z.strictObject({ name: z.string(), reason: z.string(), seq: z.int().optional() })),
});

export const getStatus = defineOperation({
  name: "status",
  role: "read",
  description: "The wiki's health: its page count, and the state of its git repositories and embeddings.",
  input: z.strictObject({}),
  createOutputSchema: () =>
    z.strictObject({
      status: z.string(),
      pages: z.int(),
      version: z.string(),
      git: z.array(createGitStateSchema()).optional(),
      embedding: z.strictObject({ model: z.string(), pending: z.int().describe("Pages"), error: z.string().optional() })
        .optional(),
    }),
  run(context) {
    const gitStates = listGitSyncStates(context);
    return {
      status: "ok",
      pages: countPages(context),
      version: VERSION,
      git: gitStates.length ? gitStates : undefined,
      embedding: getEmbeddingProgress(context),
    };
  },
});

export const getMetrics = defineOperation({
  name: "metrics",
  role: "read",
  description: "This process's counters, in Prometheus's text format.",
  input: z.strictObject({}),
  createOutputSchema: () => z.string(),
  run(context) {
    if (context.scope.sections) {
      throw new WikiError("forbidden", "metrics cover the whole wiki, and this token does not");
    }
    const getFileSize = (file: string) => tryStat(file)?.size ?? 0;
    const gauges: [name: string, help: string, value: number][] = [
      ["wiki_pages", "Live pages", countPages(context)],
      ["wiki_last_seq", "The newest change", queryChanges(context, {}, 1, true)[0]?.seq ?? 0],
      ["wiki_database_bytes", "The database file", getFileSize(context.db.file)],
      ["wiki_wal_bytes", "The write-ahead log", getFileSize(getWalPath(context.db.file))],
      ["process_resident_memory_bytes", "Resident memory", Deno.memoryUsage().rss],
    ];
    const histogramName = "wiki_operation_seconds";
    return [
      ...gauges.flatMap((
        [name, help, value],
      ) => [`# HELP ${name} ${help}`, `# TYPE ${name} gauge`, `${name} ${value}`]),
      `# HELP ${histogramName} Operations by interface and outcome, which is ok or an error's code`,
      `# TYPE ${histogramName} histogram`,
      ...[...operationHistograms].flatMap(([labels, { buckets, sum, count }]) => [
        ...HISTOGRAM_BOUNDS_SECONDS.map((bound, index) =>
          `${histogramName}_bucket{${labels},le="${bound}"} ${buckets[index]}`
        ),
        `${histogramName}_bucket{${labels},le="+Inf"} ${count}`,
        `${histogramName}_sum{${labels}} ${sum}`,
        `${histogramName}_count{${labels}} ${count}`,
      ]),
      "",
    ].join("\n");
  },
});
