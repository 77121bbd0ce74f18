import { join } from "node:path";
import { getAgentClient, runHook } from "../../src/agents/mod.ts";
import { Checkout } from "../../src/citations/checkout.ts";
import { createStoreContext } from "../../src/operations/dispatch.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { formatFunction, openWikiWithCode } from "../citations/wiki_with_code.ts";

/** `take` is at lines 1-4, and `give` at lines 6-9. */
export const POOL_SOURCE = formatFunction("take", 3) + formatFunction("give", 7);

/** Opens a wiki whose page `why/take` cites `take` in `src/pool.ts`, with functions that run hooks in this process. */
export async function openHookFixture() {
  const fixture = await openWikiWithCode({ "src/pool.ts": POOL_SOURCE, "src/other.ts": "export const port = 80;\n" });
  const { repo, wiki } = fixture;
  await wiki.put("why/take", "# Three tries\n\nThe bank locks the account.\n", { code: ["src/pool.ts#take"] });
  const cacheDirectory = join(repo.outside, "cache");
  let sessionId = crypto.randomUUID();

  /** Returns the parsed response to `payload`, or undefined if there is none. */
  async function send(payload, { client = "claude", ...options } = {}) {
    let output;
    const checkout = new Checkout(repo.root);
    const caller = { role: "write", scope: AccessScope.ALL, via: "cli", run: "hook" };
    await runHook(getAgentClient(client), {
      locateWiki: () => ({ address: wiki.files.database, exists: true }),
      holdsEdits: true,
      cacheDirectory,
      readInput: () => new Response(JSON.stringify({ session_id: sessionId, cwd: repo.root, ...payload })).bytes(),
      writeOutput: (text) => output = JSON.parse(text),
      logError(error) {
        throw error;
      },
      openWiki: () =>
        Promise.resolve(createStoreContext(wiki.wiki, { openCheckout: () => Promise.resolve(checkout) }, caller)),
      closeWiki: () => Promise.resolve(),
      ...options,
    });
    return output;
  }
  const sendBefore = (call, options) => send({ hook_event_name: "PreToolUse", ...call }, options);
  const sendAfter = async (call) =>
    (await send({ hook_event_name: "PostToolUse", ...call }))?.hookSpecificOutput.additionalContext ?? "";

  return {
    ...fixture,
    cacheDirectory,
    send,
    sendBefore,
    sendAfter,
    startSession: () => void (sessionId = crypto.randomUUID()),
    sendPrompt: (fields = {}) => send({ hook_event_name: "UserPromptSubmit", prompt: "yes", ...fields }),
    /** Returns the reminder, or "". */
    endTurn: async (fields = {}) =>
      (await send({ hook_event_name: "Stop", ...fields }))?.hookSpecificOutput.additionalContext ?? "",
    /** Returns the reason for which `call` is held, or "". */
    getHoldReason: async (call, options) =>
      (await sendBefore(call, options))?.hookSpecificOutput.permissionDecisionReason ?? "",
    /** Runs `applyCall` between the hooks of `call`, and returns the context that follows it. */
    async runCall(call, applyCall) {
      await sendBefore(call, { holdsEdits: false });
      await applyCall();
      return await sendAfter(call);
    },
  };
}

export const createRead = (fields = {}) => ({ tool_name: "Read", tool_input: { file_path: "src/pool.ts", ...fields } });
export const createShellCall = (command) => ({ tool_name: "Bash", tool_input: { command } });
export const createEdit = (old_string = "limit = 3", new_string = "limit = 5", file_path = "src/pool.ts") => ({
  tool_name: "Edit",
  tool_input: { file_path, old_string, new_string },
});
