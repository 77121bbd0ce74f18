export type { Tool } from "./sdk.ts";
export { TOOL_SET_LOADERS, type ToolManifest } from "./tool_sets.ts";
export type { McpTool } from "./tool.ts";
