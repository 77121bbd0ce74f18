import hljs from "highlight.js/lib/core";
import type { LanguageFn } from "highlight.js";

/** Each grammar is a separate chunk. A key is the space-separated list of its language names in code fences. */
const GRAMMAR_LOADERS: Record<string, () => Promise<{ default: LanguageFn }>> = {
  "bash sh zsh shell": () => import("highlight.js/lib/languages/bash"),
  "c h": () => import("highlight.js/lib/languages/c"),
  "cpp c++ cc hpp cxx": () => import("highlight.js/lib/languages/cpp"),
  "csharp cs c#": () => import("highlight.js/lib/languages/csharp"),
  "css": () => import("highlight.js/lib/languages/css"),
  "diff patch": () => import("highlight.js/lib/languages/diff"),
  "dockerfile docker": () => import("highlight.js/lib/languages/dockerfile"),
  "dos cmd bat": () => import("highlight.js/lib/languages/dos"),
  "elixir": () => import("highlight.js/lib/languages/elixir"),
  "erlang": () => import("highlight.js/lib/languages/erlang"),
  "go golang": () => import("highlight.js/lib/languages/go"),
  "graphql": () => import("highlight.js/lib/languages/graphql"),
  "ini toml": () => import("highlight.js/lib/languages/ini"),
  "java": () => import("highlight.js/lib/languages/java"),
  "javascript js jsx mjs": () => import("highlight.js/lib/languages/javascript"),
  "json jsonc": () => import("highlight.js/lib/languages/json"),
  "kotlin kt": () => import("highlight.js/lib/languages/kotlin"),
  "lua": () => import("highlight.js/lib/languages/lua"),
  "makefile make": () => import("highlight.js/lib/languages/makefile"),
  "markdown md": () => import("highlight.js/lib/languages/markdown"),
  "nginx": () => import("highlight.js/lib/languages/nginx"),
  "php": () => import("highlight.js/lib/languages/php"),
  "powershell ps1 pwsh": () => import("highlight.js/lib/languages/powershell"),
  "protobuf proto": () => import("highlight.js/lib/languages/protobuf"),
  "python py": () => import("highlight.js/lib/languages/python"),
  "ruby rb": () => import("highlight.js/lib/languages/ruby"),
  "rust rs": () => import("highlight.js/lib/languages/rust"),
  "scala": () => import("highlight.js/lib/languages/scala"),
  "sql": () => import("highlight.js/lib/languages/sql"),
  "swift": () => import("highlight.js/lib/languages/swift"),
  "typescript ts tsx": () => import("highlight.js/lib/languages/typescript"),
  "x86asm asm": () => import("highlight.js/lib/languages/x86asm"),
  "xml html svg": () => import("highlight.js/lib/languages/xml"),
  "yaml yml": () => import("highlight.js/lib/languages/yaml"),
};

/** Applies syntax highlighting to `code`, if there is a grammar for its `data-language`. */
export async function highlightCodeBlock(code: HTMLElement): Promise<void> {
  const language = Object.keys(GRAMMAR_LOADERS).find((names) => names.split(" ").includes(code.dataset.language!));
  if (!language) return;
  const { default: grammar } = await GRAMMAR_LOADERS[language]();
  if (!hljs.getLanguage(language)) hljs.registerLanguage(language, grammar);
  code.innerHTML = hljs.highlight(code.textContent!, { language, ignoreIllegals: true }).value;
  code.dispatchEvent(new Event("highlighted"));
}
