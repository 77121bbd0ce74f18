// Entry point for performing operations. It loads no operation, so the CLI and the MCP server can start quickly.
export {
  type Caller,
  canPerformOperation,
  createStoreContext,
  type Operation,
  type OperationContext,
  type OperationPolicy,
  performOperation,
} from "./operation.ts";
export { coerceInput, type JsonSchema } from "./parse_input.ts";
export { SessionReadTracker } from "./session_read_tracker.ts";
export { AGENT_SKILLS } from "./skills.ts";
export { readWriteOrigin } from "./write_origin.ts";
