import { delegateClick, fetchFromServer, findElement, requestFragment } from "./dom.ts";

/**
 * Polling is used because a stream would occupy one of the few connections that a browser allows per origin, across all
 * tabs.
 */
const POLL_INTERVAL_MS = 2000;

/** Polls the revision of the open page and displays a notice when it changes. */
export function pollPageChanges(): void {
  const notice = findElement("[data-watch]");
  if (!notice) return;
  const { watch: stateUrl, rev: displayedRev } = notice.dataset;
  let delayMs = POLL_INTERVAL_MS;

  async function checkRevision(): Promise<void> {
    const { rev, author } = await (await fetchFromServer(stateUrl!)).json();
    if (rev === Number(displayedRev)) return;
    findElement("span", notice!)!.textContent = rev
      ? `${author || "Someone"} has changed this page.`
      : "This page has been moved or deleted.";
    findElement("a", notice!)!.hidden = !rev;
    notice!.hidden = false;
  }

  async function pollRevision(): Promise<void> {
    // Back off exponentially, up to 60 s, while requests fail.
    if (!document.hidden) {
      delayMs = await checkRevision().then(() => POLL_INTERVAL_MS, () => Math.min(delayMs * 2, 60_000));
    }
    setTimeout(pollRevision, delayMs);
  }
  setTimeout(pollRevision, delayMs);
}

/** Expands and collapses the diffs on `/review`. A diff is fetched when it is first expanded. */
export function initDiffToggles(): void {
  delegateClick("[data-fold]", async (button) => {
    const diff = button.parentElement!.nextElementSibling!;
    button.ariaExpanded = String(!diff.toggleAttribute("data-folded"));
    const link = findElement("[data-fragment]", diff);
    // If the request fails, the link to the diff page remains, and the next toggle repeats the request.
    link?.replaceWith(await requestFragment(link.dataset.fragment!).catch(() => link));
  });
}
