// Connects opencode to whywiki. `wiki setup opencode` writes this file, with `settings` above it.
// opencode has no command hooks, so this plugin sends its events to `wiki hook` in Claude Code's format.
/* global settings */
import { execFile } from "node:child_process";
import process from "node:process";

const SHELL = process.platform === "win32" ? ["powershell", "-NoProfile", "-Command"] : ["sh", "-c"];

export const WhywikiPlugin = ({ client, directory }) => {
  const startedSessions = new Set();
  /** The sessions whose current turn a reminder has extended. */
  const continuedSessions = new Set();
  /** Context that waits for the next message or tool result, by session. */
  const pendingContext = new Map();

  /** Resolves to the hook's response, which is empty if the hook fails. */
  function runHook(eventName, sessionId, fields) {
    const { matcher = "", hooks: [{ command, timeout }] } = settings.hooks[eventName][0];
    if (fields.tool_name && !new RegExp(matcher).test(fields.tool_name)) return Promise.resolve({});
    return new Promise((resolve) => {
      const options = { cwd: directory, timeout: timeout * 1000, windowsHide: true };
      const { stdin } = execFile(SHELL[0], [...SHELL.slice(1), command], options, (_, stdout) => resolve(stdout));
      stdin.on("error", () => {});
      stdin.end(JSON.stringify({ hook_event_name: eventName, session_id: sessionId, cwd: directory, ...fields }));
    }).then(JSON.parse).catch(() => ({}));
  }

  function addContext(sessionId, response) {
    const text = response.hookSpecificOutput?.additionalContext;
    if (text) pendingContext.set(sessionId, [...pendingContext.get(sessionId) ?? [], text]);
  }

  function takeContext(sessionId) {
    const text = pendingContext.get(sessionId)?.join("\n\n");
    pendingContext.delete(sessionId);
    return text;
  }

  function createToolFields({ tool, callID }, { patchText, ...args } = {}) {
    return { tool_name: tool, tool_use_id: callID, tool_input: { ...args, ...patchText && { input: patchText } } };
  }

  return {
    config(config) {
      const { command, args, env } = settings.mcp.whywiki;
      // Only the user's plugin sets `env`. It leaves a project's server in place.
      if (env && config.mcp?.whywiki) return;
      config.mcp = { ...config.mcp, whywiki: { type: "local", command: [command, ...args], environment: env } };
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      if (!startedSessions.has(sessionID)) {
        startedSessions.add(sessionID);
        addContext(sessionID, await runHook("SessionStart", sessionID, { source: "startup" }));
      }
      const prompt = parts.filter((part) => part.type === "text" && !part.synthetic).map(({ text }) => text).join("\n");
      if (prompt) {
        continuedSessions.delete(sessionID);
        addContext(sessionID, await runHook("UserPromptSubmit", sessionID, { prompt }));
      }
      const text = takeContext(sessionID);
      const id = `${parts.at(-1)?.id ?? "prt_"}w`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },

    async "tool.execute.before"(call, { args }) {
      const response = await runHook("PreToolUse", call.sessionID, createToolFields(call, args));
      const reason = response.hookSpecificOutput?.permissionDecisionReason;
      if (reason) throw new Error(reason);
      addContext(call.sessionID, response);
    },

    async "tool.execute.after"(call, result) {
      const fields = { ...createToolFields(call, call.args), tool_response: result?.output ?? result?.content };
      addContext(call.sessionID, await runHook("PostToolUse", call.sessionID, fields));
      // The result of an MCP tool has no `output`.
      const text = typeof result?.output === "string" && takeContext(call.sessionID);
      if (text) result.output += `\n\n${text}`;
    },

    async event({ event: { type, properties } }) {
      const id = properties?.sessionID;
      if (type === "session.compacted") addContext(id, await runHook("SessionStart", id, { source: "compact" }));
      // A turn that failed or that the user aborted is not extended.
      if (type === "session.error") continuedSessions.add(id);
      if (type !== "session.idle" || continuedSessions.has(id)) return;
      continuedSessions.add(id);
      // A subagent has already returned its result.
      if ((await client.session.get({ path: { id } })).data?.parentID) return;
      const { reason: text } = await runHook("Stop", id, {});
      if (!text) return;
      await client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", synthetic: true, text }] } });
    },
  };
};
