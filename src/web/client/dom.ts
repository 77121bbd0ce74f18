/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

export function findElement<TElement extends Element = HTMLElement>(
  selector: string,
  root: ParentNode = document,
): TElement | null {
  return root.querySelector<TElement>(selector);
}

export function findAllElements<TElement extends Element = HTMLElement>(
  selector: string,
  root: ParentNode = document,
): TElement[] {
  return [...root.querySelectorAll<TElement>(selector)];
}

export function createElement<TTag extends keyof HTMLElementTagNameMap>(
  tag: TTag,
  properties: Partial<HTMLElementTagNameMap[TTag]> = {},
  ...children: Node[]
): HTMLElementTagNameMap[TTag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Calls `listener` for clicks within elements that match `selector`, including elements that are added later. */
export function delegateClick(selector: string, listener: (element: HTMLElement, event: MouseEvent) => unknown): void {
  document.addEventListener("click", (event) => {
    const element = (event.target as Element).closest<HTMLElement>(selector);
    if (element) listener(element, event);
  });
}

/** Returns a function that runs `callback` after `delayMs` have passed without another call. */
export function debounceCallback(delayMs: number, callback: () => unknown): () => void {
  let timer: ReturnType<typeof setTimeout>;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(callback, delayMs);
  };
}

/** Fetches `url`. Throws an error that names the cause if there is no response, or its status is not 2xx. */
export async function fetchFromServer(url: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(url, { ...init, headers: { "x-requested-with": "fetch" } }).catch((cause) => {
    init.signal?.throwIfAborted();
    throw new Error("the server could not be reached", { cause });
  });
  if (response.ok) return response;
  if (response.status === 401) throw new Error("you are signed out; sign in again in another tab");
  // A proxy's error response can have any body.
  const body = await response.json().catch(() => undefined);
  throw new Error(body?.error?.message ?? `the server responded with status ${response.status}`);
}

/** Fetches `url` and parses the response as HTML. Throws as `fetchFromServer` does. */
export async function requestFragment(url: string, init?: RequestInit): Promise<DocumentFragment> {
  return createElement("template", { innerHTML: await (await fetchFromServer(url, init)).text() }).content;
}

/** Returns the key of `event`. In a layout without Latin letters, returns the letter that the key has on a US keyboard. */
export function getShortcutKey({ key, code }: KeyboardEvent): string {
  return /^(?!\p{Script=Latin})\p{L}$/u.test(key) && /^Key[A-Z]$/.test(code) ? code.at(-1)!.toLowerCase() : key;
}
