// `setup.ts` is a second entry point, so that a hook does not load the settings parsers and the skills.
export { AGENT_CLIENTS, type AgentClient, getAgentClient } from "./clients.ts";
export {
  formatBranchNotice,
  formatChangeCauses,
  formatCitationStatus,
  formatContextMarkdown,
} from "./format_context.ts";
export { runHook } from "./hook.ts";
export type { HookOptions } from "./hook_request.ts";
