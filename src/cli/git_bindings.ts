import { getPathKey, parsePath, quoteValue, WikiError } from "../core/mod.ts";
import { type GitRemote, parseRemote } from "../sync/git/remote.ts";
import { type ParsedFlags, UsageError } from "./flags.ts";

interface SectionConfig {
  section: string;
  readOnly: boolean;
  remote?: GitRemote;
}

/**
 * Parses `-git`, `-read-only` and `-git-pull`. With `-tools llm-wiki`, mcp-llm-wiki's environment variables are read
 * first and the flags override them. Throws `UsageError` for an invalid value.
 */
export function parseGitBindings(
  parsedFlags: ParsedFlags,
): { sections: SectionConfig[]; pullIntervalMs: number; committer: string } {
  const getVariable = (name: string) => parsedFlags.getLlmWikiVariable(name);
  const sections = new Map<string, SectionConfig>();
  const getOrCreateSection = (name: string): SectionConfig => {
    const section = parseSection(name);
    if (!sections.has(getPathKey(section))) sections.set(getPathKey(section), { section, readOnly: false });
    return sections.get(getPathKey(section))!;
  };

  const user = getVariable("AGENT_LLM_WIKI_USER") ??
    (parsedFlags.flags.tools === "llm-wiki" ? "mcp-llm-wiki" : "whywiki");
  const [baseUrl, token] = [
    getVariable("AGENT_LLM_WIKI_URL")?.replace(/\/+$/, ""),
    getVariable("AGENT_LLM_WIKI_TOKEN"),
  ];
  // The read-only list is applied first, so a name in both lists is writable.
  for (const [listVariable, readOnly] of [["AGENT_LLM_WIKIS_READONLY", true], ["AGENT_LLM_WIKIS_RW", false]] as const) {
    for (const name of getVariable(listVariable)?.split(/\s*,\s*/).filter(Boolean) ?? []) {
      const url = `${baseUrl}/${getVariable("AGENT_LLM_WIKI_ORG") ?? user}/${name}.git`;
      const remote = baseUrl ? parseRemoteSetting("AGENT_LLM_WIKI_URL", url) : undefined;
      if (token && remote && /^https?:/.test(remote.url)) remote.credentials = { username: user, password: token };
      Object.assign(getOrCreateSection(name), { readOnly, remote });
    }
  }

  const boundSections = new Set<SectionConfig>();
  for (const value of [parsedFlags.flags.git ?? []].flat().map(String).filter(Boolean)) {
    // The error message omits `value`, which may be a URL that contains a password.
    const [, name, url] = /^([^=:@]+)=(.*)$/s.exec(value) ?? [];
    if (!name) throw new UsageError("-git must be NAME=URL, as in -git notes=https://example.com/team/notes.git");
    const config = Object.assign(getOrCreateSection(name), { remote: parseRemoteSetting(`-git ${name}`, url) });
    if (boundSections.has(config)) throw new UsageError(`-git binds ${quoteValue(name)} twice`);
    boundSections.add(config);
  }
  for (const name of parsedFlags.getList("read-only") ?? []) getOrCreateSection(name).readOnly = true;

  const seconds = parsedFlags.getString("git-pull") ?? getVariable("MCP_LLM_WIKI_READ_TTL") ?? "30";
  if (!/^\d{1,6}(\.\d+)?$/.test(seconds)) {
    throw new UsageError(`the pull interval must be a number of seconds, got ${quoteValue(seconds)}`);
  }
  return { sections: [...sections.values()], pullIntervalMs: Number(seconds) * 1000, committer: user };
}

function parseSection(name: string): string {
  const section = parsePath(name);
  if (!section.includes("/") && getPathKey(section) !== "raw") return section;
  throw new UsageError(`a wiki must be a top-level section other than raw, got ${quoteValue(name)}`);
}

/** Parses `url`. Throws a `UsageError` prefixed with `source`, the flag or variable that supplied it. */
function parseRemoteSetting(source: string, url: string): GitRemote {
  try {
    return parseRemote(url);
  } catch (error) {
    throw error instanceof WikiError ? new UsageError(`${source}: ${error.message}`) : error;
  }
}
