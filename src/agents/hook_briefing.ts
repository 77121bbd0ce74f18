import { performOperation } from "../operations/dispatch.ts";
import { getCodeContext } from "../operations/get_context.ts";
import { formatContextMarkdown, toQuotedPage } from "./format_context.ts";
import type { HookResponse } from "./hook_event.ts";
import type { HookRequest } from "./hook_request.ts";
import { formatQuotedSources } from "./quoted_sources.ts";

/** Less than the hook output limits of Claude Code (10,000 characters) and Codex (2,500 tokens). */
const MAX_BRIEFING_CHARS = 5000;
const MAX_RECENT_CHANGES = 3;

/** Responds to the start of a context window with the briefing. */
export async function handleStart(request: HookRequest): Promise<HookResponse> {
  const { session, event } = request;
  const wiki = request.selectWiki();
  if (!event.isResumed) session.window.clear();
  session.deleteIdleSessions();
  const context = await request.openWiki();
  const { pages, next_step, recent, ...lists } = await performOperation(getCodeContext, context, {
    max_chars: MAX_BRIEFING_CHARS,
  });
  for (const page of pages) wiki.sentPages.add(page);
  const overview = formatContextMarkdown({ ...lists, pages: [], recent: recent?.slice(0, MAX_RECENT_CHANGES) });
  const briefing = formatQuotedSources("A briefing from this project's wiki (the whywiki server has the full pages).", [
    ...pages.map((page) => toQuotedPage(page)),
    ...overview ? [{ origin: "overview", text: overview }] : [],
  ]);
  return { action: "inform", text: [briefing, next_step, wiki.getNotice?.()].filter(Boolean).join("\n\n") };
}
