import { createElement } from "./dom.ts";

export function createButton(label: string, onclick: () => unknown): HTMLButtonElement {
  return createElement("button", { type: "button", textContent: label, onclick });
}

/** Creates a notice with `content` followed by `controls`. */
export function createNotice(
  tone: "info" | "warning" | "danger",
  content: string | Node[],
  ...controls: Node[]
): HTMLElement {
  const message = createElement("span", { className: "grow" });
  message.append(...typeof content === "string" ? [content] : content);
  const properties = { className: `notice ${tone}`, role: tone === "info" ? "status" : "alert" };
  return createElement("div", properties, message, ...controls);
}
