// Runs before the first paint, to prevent a flash of the wrong theme. The style sheets also use `data-theme` to detect
// that JavaScript is enabled.
try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
} catch {
  // The browser has disabled `localStorage`.
  document.documentElement.dataset.theme = "system";
}
