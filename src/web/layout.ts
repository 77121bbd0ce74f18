import { listChanges } from "../operations/mod.ts";
import { renderSidebarTree } from "./components/sidebar_tree.ts";
import { type Html, type HtmlContent, renderAuthor, renderHtml } from "./html.ts";
import { type PageView, performFormOperation, type RequestContext } from "./request_context.ts";
import { consumeFlashMessage, createHtmlResponse, getAssetHref } from "./responses.ts";

const NAVIGATION_LINKS: [href: string, icon: string, label: string][] = [
  ["/", "house", "Home"],
  ["/review", "inbox", "Review"],
  ["/health", "activity", "Health"],
  ["/graph", "waypoints", "Graph"],
  ["/log", "scroll-text", "Log"],
  ["/deleted", "trash-2", "Deleted"],
];

const BRAND_LINK = renderHtml`<a class="brand" href="/">whywiki</a>`;

/** Renders `view` in the full layout: header, sidebar, flash message and search dialog. */
export async function createLayoutResponse(context: RequestContext, view: PageView): Promise<Response> {
  const { notices, cookies } = consumeFlashMessage(context.cookieJar);
  const sidebar = [await renderNavigationLinks(context), await renderSidebarTree(context, view.path)];
  const body = renderHtml`
<a class="skip" href="#ui:main">Skip to the content</a>
${renderHeader(context)}
<div class="frame">
  <nav class="sidebar" id="ui:sidebar" popover aria-label="Wiki">${sidebar}</nav>
  <main id="ui:main" class="${view.isWide && "wide"}">
    ${view.toolbar && renderHtml`<div class="bar">${view.toolbar}</div>`}
    <div class="content">${notices}${view.main}</div>
    ${view.aside}
  </main>
</div>
<dialog class="palette" aria-label="Search">
  <input type="search" placeholder="Search pages, or ask a question" aria-label="Search" role="combobox"
    aria-expanded="true" aria-controls="ui:hits" autocomplete="off" spellcheck="false">
  <div id="ui:hits" role="listbox" aria-label="Results" tabindex="0"></div>
  <p class="hints"><kbd>↑</kbd><kbd>↓</kbd> choose <kbd>Enter</kbd> open <kbd>Esc</kbd> close</p>
</dialog>`;
  const viewWithCookies = { ...view, cookies: [...cookies, ...view.cookies ?? []] };
  return createDocumentResponse(context.request, viewWithCookies, body, context.cookieJar.ownerId);
}

/** Renders `view` without the header and sidebar, so that an unauthenticated caller receives no wiki content. */
export function createUnauthenticatedPageResponse(request: Request, view: PageView): Response {
  return createDocumentResponse(request, view, renderHtml`<main class="bare">${BRAND_LINK}${view.main}</main>`);
}

function createDocumentResponse(request: Request, view: PageView, body: HtmlContent, ownerId?: string): Response {
  // CodeMirror injects a `<style>` element, which the Content-Security-Policy permits by this nonce.
  const styleNonce = crypto.randomUUID();
  const documentHtml = renderHtml`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${view.title} · whywiki</title>
<link rel="icon" href="${getAssetHref("icon.svg")}">
<script src="${getAssetHref("theme.js")}"></script>
<link rel="stylesheet" href="${getAssetHref("wiki.css")}" nonce="${styleNonce}">
<script type="module" src="${getAssetHref("main.js")}"></script>
</head>
<body${ownerId && renderHtml` data-owner="${ownerId}"`}>${body}</body>
</html>
`;
  return createHtmlResponse(request, documentHtml, { ...view, styleNonce });
}

function renderHeader({ cookieJar, operationContext: { caller } }: RequestContext): Html {
  const signOutForm = cookieJar.readCookie("token") && renderHtml`<form method="post" action="/signout">
    <button class="quiet" data-icon="log-out" aria-label="Sign out" title="Sign out"></button></form>`;
  return renderHtml`<header class="top">
  <button class="quiet drawer" popovertarget="ui:sidebar" data-icon="menu" aria-label="Menu"></button>
  ${BRAND_LINK}
  <a class="finder" href="/search" data-icon="search" data-key="/"><span>Search</span><kbd class="scripted">Ctrl K</kbd></a>
  ${
    caller.role === "write" &&
    renderHtml`<a class="button compact" href="/new" data-icon="plus" data-key="n"><span>New page</span></a>`
  }
  <button class="quiet scripted theme" data-icon="monitor" aria-label="Theme"></button>
  ${caller.name !== undefined && renderAuthor(caller.name)}${signOutForm}
</header>`;
}

async function renderNavigationLinks(context: RequestContext): Promise<Html> {
  const { next: latestSeq } = await performFormOperation(context, listChanges, { newest: true, limit: 1 });
  const hasUnreviewedChanges = context.url.pathname !== "/review" &&
    latestSeq > Number(context.cookieJar.readCookie("reviewed") ?? 0);
  const links = NAVIGATION_LINKS.map(([href, icon, label]) => {
    const indicator = href === "/review" && hasUnreviewedChanges &&
      renderHtml`<span class="dot" role="img" aria-label="has new changes"></span>`;
    return renderHtml`<li><a href="${href}" data-icon="${icon}" aria-current="${
      href === context.url.pathname ? "page" : "false"
    }">${label}${indicator}</a></li>`;
  });
  return renderHtml`<ul class="places">${links}</ul>`;
}
