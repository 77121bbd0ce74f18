import { quoteShellArgument } from "../../core/mod.ts";
import { renderCodeBlock } from "../../markdown/render/mod.ts";
import { openReadableCheckout } from "../../operations/mod.ts";
import { type Html, renderHtml, toTrustedHtml } from "../html.ts";
import type { RequestContext } from "../request_context.ts";

/** Renders the home page of an empty wiki: the commands that connect an agent to this wiki and import pages into it. */
export async function renderWelcome({ url, operationContext }: RequestContext): Promise<Html> {
  const { caller, policy: { wikiSelection } } = operationContext;
  const renderCommand = (...words: string[]) => toTrustedHtml(renderCodeBlock(words.map(quoteShellArgument).join(" ")));
  // The flags contain paths on the server, so only a caller who may see the checkout, or else change every section, gets them.
  const maySeePaths = wikiSelection?.isRepositoryWiki
    ? Boolean(await openReadableCheckout(operationContext))
    : caller.role === "write" && !caller.scope.sections;
  const flags = maySeePaths ? wikiSelection?.flags : undefined;
  // With `-remote`, setup would detach the repository from the wiki that it already has.
  const isLocalSetup = flags && wikiSelection!.isRepositoryWiki && caller.name === undefined;
  const headerFlag = caller.name === undefined ? [] : ["--header", "Authorization: Bearer TOKEN"];
  const importSection = flags && renderHtml`<h2>Import a directory</h2>
    <p>Markdown docs or an Obsidian vault come in with their images and links. Run this on the server’s machine.</p>
    ${renderCommand("wiki", "import", "./docs", "-prefix", "docs", ...flags)}`;
  return renderHtml`<article class="prose">
    <h1>This wiki is empty</h1>
    <p>It keeps the reasons behind your code: agents write them down as they work, and you read and correct them here.</p>
    <h2>Connect an agent</h2>
    <p>In ${isLocalSetup ? renderHtml`<code>${flags.at(-1)}</code>` : "your project"}, this adds the server, the skills
      and the hooks. It also takes codex, cursor, vscode or gemini.</p>
    ${renderCommand("wiki", "setup", "claude", ...isLocalSetup ? [] : ["-remote", url.origin])}
    <p>Or point any MCP client at <code>${url.origin}/mcp</code>. For Claude Code:</p>
    ${renderCommand("claude", "mcp", "add", "--transport", "http", "whywiki", `${url.origin}/mcp`, ...headerFlag)}
    ${importSection}
    ${
      caller.role === "write" &&
      renderHtml`<h2>Or start by hand</h2><p><a class="button primary" href="/new">Write the first page</a></p>`
    }
  </article>`;
}
