import { createElement, delegateClick, findAllElements, findElement, getShortcutKey, requestFragment } from "./dom.ts";

/** The active heading is the last one whose top is less than this distance below the top of the viewport. */
const ACTIVE_HEADING_OFFSET_PX = 120;

/** Scrolls the sidebar to the current page, and fetches tree rows when a level is expanded or extended. */
export function initSidebar(): void {
  const sidebar = findElement(".sidebar");
  if (!sidebar) return;
  const scrollToCurrentRow = () => {
    const rowRect = findElement(".tree [aria-current]", sidebar)?.getBoundingClientRect();
    const sidebarRect = sidebar.getBoundingClientRect();
    if (rowRect && (rowRect.top < sidebarRect.top || rowRect.bottom > sidebarRect.bottom)) {
      sidebar.scrollTop += rowRect.top - sidebarRect.top - sidebarRect.height / 2;
    }
  };
  scrollToCurrentRow();
  sidebar.addEventListener("toggle", scrollToCurrentRow);

  delegateClick("[data-level]", (button) => {
    const row = button.parentElement!;
    button.ariaExpanded = String(button.ariaExpanded !== "true");
    if (button.ariaExpanded === "false") return;
    const list = findElement("ul", row) ?? row.appendChild(createElement("ul"));
    if (!list.childElementCount) {
      const link = createElement("a", { className: "more", href: findElement<HTMLAnchorElement>("a", row)!.href });
      link.dataset.rows = button.dataset.level;
      list.append(createElement("li", {}, link));
    }
    // The only row is a placeholder if the level has not been requested, or if its request failed.
    const placeholder = findElement(":scope > :only-child > [data-rows]", list);
    if (placeholder) loadTreeRows(placeholder);
  });
  delegateClick("[data-rows]", (link, event) => {
    event.preventDefault();
    loadTreeRows(link);
  });
}

/** Replaces the row of `link` with the rows at its `data-rows` URL. After a failure, `link` repeats the request. */
async function loadTreeRows(link: HTMLElement): Promise<void> {
  if (link.ariaBusy) return;
  Object.assign(link, { ariaBusy: "true", textContent: "Loading…" });
  try {
    const rows = await requestFragment(link.dataset.rows!);
    const firstLink = link.matches(":focus") ? findElement("a:not(.more)", rows) : null;
    link.parentElement!.replaceWith(rows);
    firstLink?.focus({ preventScroll: true });
  } catch (error) {
    Object.assign(link, { ariaBusy: null, textContent: "Not loaded. Retry", title: (error as Error).message });
  }
}

/** Sets `aria-current` on the table-of-contents link of the active heading as the page scrolls. */
export function initTableOfContents(): void {
  const contents = findElement(".contents");
  if (!contents) return;
  const entries = findAllElements("a", contents)
    .map((link) => ({ link, heading: document.getElementById(link.getAttribute("href")!.slice(1)) }));
  let activeLink: HTMLElement | undefined;
  const updateActiveLink = () => {
    const link = entries.findLast(({ heading }) =>
      heading && heading.getBoundingClientRect().top < ACTIVE_HEADING_OFFSET_PX
    )?.link;
    if (link === activeLink) return;
    activeLink?.removeAttribute("aria-current");
    link?.setAttribute("aria-current", "location");
    if (link) contents.scrollTop = link.offsetTop - contents.clientHeight / 2;
    activeLink = link;
  };
  updateActiveLink();
  document.addEventListener("scroll", updateActiveLink, { passive: true });
  contents.onclick = () => contents.hidePopover();
}

/**
 * Registers keyboard shortcuts: a key pressed without Ctrl, Cmd or Alt activates the link with that `data-key`. Escape
 * or an outside click closes an open menu.
 */
export function initKeyboardShortcuts(): void {
  const closeMenus = (clickTarget?: Node) => {
    for (const menu of findAllElements<HTMLDetailsElement>(".menu[open]")) {
      menu.open = menu.contains(clickTarget ?? null);
    }
  };
  document.addEventListener("click", ({ target }) => closeMenus(target as Node));
  document.addEventListener("keydown", (event) => {
    const { key, ctrlKey, metaKey, altKey, target } = event;
    if (key === "Escape") closeMenus();
    if (
      ctrlKey || metaKey || altKey || (target as Element).closest("input, textarea, select, dialog") ||
      findElement("form.editor")
    ) return;
    const link = findAllElements("[data-key]").find(({ dataset }) => dataset.key === getShortcutKey(event));
    if (!link) return;
    event.preventDefault();
    link.click();
  });
}
