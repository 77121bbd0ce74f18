import { findElement } from "./dom.ts";

const THEMES = {
  system: { icon: "monitor", next: "light" },
  light: { icon: "sun", next: "dark" },
  dark: { icon: "moon", next: "system" },
} as const;

const rootElement = document.documentElement;
const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");

export function isDarkTheme(): boolean {
  return rootElement.dataset.theme === "dark" || (rootElement.dataset.theme !== "light" && darkSchemeQuery.matches);
}

/** Calls `listener` when the selected theme or the system color scheme changes. */
export function addThemeListener(listener: () => void): void {
  darkSchemeQuery.addEventListener("change", listener);
  new MutationObserver(listener).observe(rootElement, { attributeFilter: ["data-theme"] });
}

/** Initializes the button that cycles through `THEMES` and stores the selection in `localStorage`. */
export function initThemeButton(): void {
  const button = findElement("button.theme");
  if (!button) return;
  const getCurrentTheme = () => THEMES[rootElement.dataset.theme as keyof typeof THEMES] ?? THEMES.system;
  const updateButton = () => {
    button.dataset.icon = getCurrentTheme().icon;
    button.title = button.ariaLabel = `Theme: ${rootElement.dataset.theme}`;
  };
  updateButton();
  button.onclick = () => {
    rootElement.dataset.theme = getCurrentTheme().next;
    updateButton();
    localStorage.setItem("theme", rootElement.dataset.theme);
  };
}
