import type { Command } from "./command.ts";

/** Maps each command name, in `--help` order, to a function that imports the command lazily. */
export const COMMAND_LOADERS: Record<string, () => Promise<Command>> = {
  serve: async () => (await import("./commands/serve.ts")).serveCommand,
  search: async () => (await import("./commands/search.ts")).searchCommand,
  get: async () => (await import("./commands/pages.ts")).getCommand,
  put: async () => (await import("./commands/pages.ts")).putCommand,
  import: async () => (await import("./commands/directories.ts")).importCommand,
  "import yandex": async () => (await import("./commands/importers.ts")).importYandexCommand,
  "import go-wiki": async () => (await import("./commands/importers.ts")).importGoWikiCommand,
  export: async () => (await import("./commands/directories.ts")).exportCommand,
  sync: async () => (await import("./commands/directories.ts")).syncCommand,
  init: async () => (await import("./commands/init.ts")).initCommand,
  clip: async () => (await import("./commands/clip.ts")).clipCommand,
  lint: async () => (await import("./commands/lint.ts")).lintCommand,
  context: async () => (await import("./commands/citations.ts")).contextCommand,
  cite: async () => (await import("./commands/citations.ts")).citeCommand,
  changes: async () => (await import("./commands/history.ts")).changesCommand,
  undo: async () => (await import("./commands/history.ts")).undoCommand,
  purge: async () => (await import("./commands/history.ts")).purgeCommand,
  setup: async () => (await import("./commands/setup.ts")).setupCommand,
  hook: async () => (await import("./commands/hook.ts")).hookCommand,
  token: async () => (await import("./commands/token.ts")).tokenCommand,
  verify: async () => (await import("./commands/integrity.ts")).verifyCommand,
  backup: async () => (await import("./commands/integrity.ts")).backupCommand,
  model: async () => (await import("./commands/model.ts")).modelCommand,
  reindex: async () => (await import("./commands/reindex.ts")).reindexCommand,
};
