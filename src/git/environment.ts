import { join } from "node:path";
import { quoteShellArgument } from "../core/mod.ts";

/**
 * The variables of `git rev-parse --local-env-vars`, which git exports to hooks and which would redirect a command to
 * the hook's repository, and those that change how pathspecs, refs and diffs are read. `GIT_CONFIG_PARAMETERS` and
 * `GIT_CONFIG_COUNT` are inherited, as they are by git's own submodule commands: they are configuration, and CI
 * systems pass `safe.directory` and credentials in them.
 */
const REPOSITORY_VARIABLES = new Set([
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_ATTR_SOURCE",
  "GIT_COMMON_DIR",
  "GIT_CONFIG",
  "GIT_DIFF_OPTS",
  "GIT_DIR",
  "GIT_EXTERNAL_DIFF",
  "GIT_GLOB_PATHSPECS",
  "GIT_GRAFT_FILE",
  "GIT_ICASE_PATHSPECS",
  "GIT_IMPLICIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_INTERNAL_SUPER_PREFIX",
  "GIT_LITERAL_PATHSPECS",
  "GIT_NAMESPACE",
  "GIT_NOGLOB_PATHSPECS",
  "GIT_NO_REPLACE_OBJECTS",
  "GIT_OBJECT_DIRECTORY",
  "GIT_PREFIX",
  "GIT_QUARANTINE_PATH",
  "GIT_REFERENCE_BACKEND",
  "GIT_REPLACE_REF_BASE",
  "GIT_SHALLOW_FILE",
  "GIT_WORK_TREE",
]);

/** The variables that add config, set the defaults of a new repository or write traces to stderr. */
const CONFIG_VARIABLE = /^GIT_(CONFIG|DEFAULT_|TEMPLATE_DIR$|TRACE|CURL_VERBOSE$)/;

const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
};

/**
 * Disables remote access. `GIT_ALLOW_PROTOCOL` overrides every `protocol.*.allow` setting, and also covers git before
 * 2.39.4, which ignores `GIT_NO_LAZY_FETCH`.
 */
const NO_TRANSPORT = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" };

const NO_USER_CONFIG = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_ATTR_NOSYSTEM: "1" };

/** Builds the whole environment of a git process. `Deno.Command` can unset a variable only by replacing them all. */
export function buildGitEnvironment(
  { transport, isolated }: { transport?: boolean; isolated?: boolean },
): Record<string, string> {
  const isInherited = (name: string) => !REPOSITORY_VARIABLES.has(name) && !(isolated && CONFIG_VARIABLE.test(name));
  return {
    ...Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => isInherited(name))),
    ...NO_PROMPTS,
    ...(transport ? {} : NO_TRANSPORT),
    ...(isolated ? NO_USER_CONFIG : {}),
    GIT_OPTIONAL_LOCKS: "0",
    LC_ALL: "C",
  };
}

/** Returns a shell command that restores the user's config variables in a child process of an `isolated` call. */
export function buildConfigRestoreCommand(): string {
  return ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"].map((name) => {
    const value = Deno.env.get(name);
    return value === undefined ? `unset ${name}` : `export ${name}=${quoteShellArgument(value)}`;
  }).join("; ");
}

/** Returns the default of `core.excludesFile` (see gitignore(5)), or undefined if there is no home directory. */
export function getDefaultExcludesFile(): string | undefined {
  const home = Deno.env.get("HOME") ?? Deno.env.get("USERPROFILE");
  const configDirectory = Deno.env.get("XDG_CONFIG_HOME") || home && join(home, ".config");
  return configDirectory ? join(configDirectory, "git", "ignore") : undefined;
}
