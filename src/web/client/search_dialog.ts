import {
  createElement,
  debounceCallback,
  delegateClick,
  findAllElements,
  findElement,
  getShortcutKey,
  requestFragment,
} from "./dom.ts";

/** Initializes the incremental search dialog, which Ctrl-K or the search button opens. */
export function initSearchDialog(): void {
  const dialog = findElement<HTMLDialogElement>(".palette");
  if (!dialog) return;
  const input = findElement<HTMLInputElement>("input", dialog)!;
  const list = findElement("[role=listbox]", dialog)!;
  let selectedIndex = 0;
  let displayedQuery: string | undefined;

  function selectOption(index: number): void {
    const options = findAllElements("a", list);
    selectedIndex = (index + options.length) % options.length;
    options.forEach((option, optionIndex) =>
      Object.assign(option, { id: `ui:hit${optionIndex}`, ariaSelected: String(optionIndex === selectedIndex) })
    );
    input.setAttribute("aria-activedescendant", `ui:hit${selectedIndex}`);
    options[selectedIndex]?.scrollIntoView({ block: "nearest" });
  }

  async function refreshResults(): Promise<void> {
    const query = input.value;
    const options = await requestFragment(`/quick-search?${new URLSearchParams({ q: query })}`).catch(
      createRetryOption,
    );
    if (query !== input.value || query === displayedQuery) return;
    displayedQuery = options instanceof DocumentFragment ? query : undefined;
    list.replaceChildren(options);
    selectOption(0);
  }

  function openDialog(event: Event): void {
    event.preventDefault();
    dialog!.showModal();
    input.select();
    displayedQuery = undefined;
    refreshResults();
  }

  delegateClick(".finder", (_, event) => openDialog(event));
  document.addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && getShortcutKey(event) === "k" && !event.defaultPrevented) openDialog(event);
  });
  dialog.onclick = ({ target }) => {
    if ((target as Element).closest(".retry")) refreshResults();
    else if (target === dialog || (target as Element).closest("a")) dialog.close();
  };
  addEventListener("online", () => dialog.open && refreshResults());
  input.oninput = debounceCallback(40, refreshResults);
  input.onkeydown = async (event) => {
    if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Escape") return dialog.close();
    if (event.key !== "Enter") return selectOption(selectedIndex + (event.key === "ArrowDown" ? 1 : -1));
    const isRetry = Boolean(findElement(".retry", list));
    if (displayedQuery !== input.value) await refreshResults();
    if (!isRetry && displayedQuery === input.value) findAllElements("a", list)[selectedIndex]?.click();
  };
}

function createRetryOption({ message }: Error): HTMLElement {
  const option = createElement("a", {
    role: "option",
    className: "rest retry",
    textContent: "The search failed. Retry",
  });
  option.append(createElement("small", { className: "sentence", textContent: message }));
  return option;
}
