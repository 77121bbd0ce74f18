import { getAssetUrl } from "../core/mod.ts";
import type { Operation, OperationPolicy } from "../operations/mod.ts";
import type { Tool as ToolListing } from "./sdk.ts";
import type { ToolSet } from "./tool.ts";

type ToolSetName = NonNullable<OperationPolicy["tools"]>;

/**
 * Keyed by the value of `-tools`. A tool set imports every operation, so it is loaded lazily to reduce startup time.
 */
export const TOOL_SET_LOADERS: Record<ToolSetName, () => Promise<ToolSet>> = {
  all: async () => (await import("./tools.ts")).FULL_TOOL_SET,
  core: async () => (await import("./tools.ts")).CORE_TOOL_SET,
  "llm-wiki": async () => (await import("./llm_wiki/tools.ts")).LLM_WIKI_TOOL_SET,
};

/** The instructions and `tools/list` entries of a tool set, precomputed by the build. */
export interface ToolManifest {
  instructions: string;
  tools: { role: Operation["role"]; listing: ToolListing }[];
}

let manifests: Record<ToolSetName, ToolManifest> | undefined;

/** Returns the manifest of the tool set `name` from the build's `tools.json`. */
export function getToolManifest(name: ToolSetName): ToolManifest {
  manifests ??= JSON.parse(Deno.readTextFileSync(getAssetUrl("tools.json")));
  return manifests![name];
}
