import { readdirSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { listAncestorPaths, tryStat } from "../core/mod.ts";
import { findGitRoot, findMainRepositoryPath, runGit } from "../git/mod.ts";
import { readFrontMatter } from "../markdown/mod.ts";

/** A directory of existing notes that `wiki import` reads with their meaning. */
export interface ImportSource {
  kind: "decisions" | "claude_rules" | "cursor_rules" | "copilot_instructions" | "claude_memory" | "knowledge_bundle";
  /** Relative to the project's root, or absolute if it is outside it. */
  directory: string;
  /** The number of Markdown files. */
  count: number;
  /** The suggested section. */
  prefix: string;
}

const MARKDOWN_FILE = /\.(md|mdc)$/i;
const RULE_DIRECTORIES = [
  { kind: "claude_rules", directory: ".claude/rules", prefix: "rules/claude" },
  { kind: "cursor_rules", directory: ".cursor/rules", prefix: "rules/cursor" },
  { kind: "copilot_instructions", directory: ".github/instructions", prefix: "rules/copilot" },
] as const;
const DECISION_DIRECTORY_NAME = /(^|[-_ ])(adrs?|decisions?([-_ ]?(records?|log))?)$/i;
const NUMBERED_RECORD = /^(adr[-_]?)?\d+\D/i;
/** Hidden directories include the wiki's own pages. The others hold copies of other projects' files. */
const EXCLUDED_DIRECTORY = /(^|\/)(\.[^/]+|node_modules|vendor|third_party|testdata|fixtures)\//;
const MAX_SAMPLED_CONCEPTS = 10;
const MAX_SAMPLED_BYTES = 1024 * 1024;

/**
 * Finds the decision records, rule files and knowledge bundles of the project at `root`, and Claude Code's notes on it.
 * @param claudeDirectory Claude Code's configuration directory: `CLAUDE_CONFIG_DIR`, or else `~/.claude`.
 */
export async function findImportSources(root: string, claudeDirectory: string): Promise<ImportSource[]> {
  const files = await listProjectMarkdownFiles(root);
  const countFiles = (directory: string) => listMarkdownFiles(join(root, directory)).length;
  // Claude Code names a project's directory after the main working tree, which all worktrees share.
  const mainPath = findMainRepositoryPath(root) ?? root;
  const memoryDirectory = join(claudeDirectory, "projects", mainPath.replace(/[^a-zA-Z0-9]/g, "-"), "memory");
  const decisionDirectories = findDecisionDirectories(root, files);
  const sources: ImportSource[] = [
    ...decisionDirectories.map((directory) => ({
      kind: "decisions" as const,
      directory,
      count: countFiles(directory),
      prefix: decisionDirectories.length > 1 ? `decisions/${directory}` : "decisions",
    })),
    ...RULE_DIRECTORIES.map((source) => ({ ...source, count: countFiles(source.directory) })),
    ...findKnowledgeBundles(root, files).map((directory) => ({
      kind: "knowledge_bundle" as const,
      directory,
      count: files.filter((file) => isBelow(file, directory)).length,
      prefix: directory === "." ? "knowledge" : directory,
    })),
    {
      kind: "claude_memory",
      directory: memoryDirectory,
      count: listMarkdownFiles(memoryDirectory).length,
      // The notes are the user's own, so they must not be committed with the project's pages.
      prefix: `personal/claude/${basename(mainPath).replace(/^\.+/, "")}`,
    },
  ];
  return sources.filter(({ count }) => count > 0);
}

/** Lists the unignored Markdown files. Outside a repository, only the usual documentation directories are searched. */
async function listProjectMarkdownFiles(root: string): Promise<string[]> {
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.md"];
  const files = findGitRoot(root)
    ? new TextDecoder().decode((await runGit(args, { cwd: root })).stdout).split("\0")
    : ["doc", "docs"].flatMap((name) => listMarkdownFiles(join(root, name)).map((file) => `${name}/${file}`));
  return files.filter((file) => file && !EXCLUDED_DIRECTORY.test(file));
}

function listMarkdownFiles(directory: string): string[] {
  if (!tryStat(directory)?.isDirectory) return [];
  return readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((name) => MARKDOWN_FILE.test(name))
    .map((name) => name.replaceAll("\\", "/"));
}

/** adr-tools names its directory in `.adr-dir`. Other tools leave only a conventional name and numbered files. */
function findDecisionDirectories(root: string, files: string[]): string[] {
  const configuredDirectory = posix.normalize(readSmallFile(join(root, ".adr-dir")).trim()).replace(/\/$/, "");
  const directories = files.filter((file) => NUMBERED_RECORD.test(basename(file))).map(posix.dirname)
    .filter((directory) => directory !== ".")
    .filter((directory) => directory === configuredDirectory || DECISION_DIRECTORY_NAME.test(basename(directory)));
  return [...new Set(directories)];
}

/**
 * Finds the roots of Open Knowledge Format bundles. `okf_version` is optional, so a directory also counts if its index
 * has no front matter and each of its first concepts has a `type`.
 */
function findKnowledgeBundles(root: string, files: string[]): string[] {
  const readData = (file: string) => readFrontMatter(readSmallFile(join(root, file))).data;
  const bundles: string[] = [];
  const indexes = files.filter((file) => basename(file) === "index.md")
    .sort((a, b) => listAncestorPaths(a).length - listAncestorPaths(b).length);
  for (const index of indexes) {
    const directory = posix.dirname(index);
    if (bundles.some((bundle) => isBelow(index, bundle))) continue;
    const indexData = readData(index);
    if (!indexData.okf_version && Object.keys(indexData).length) continue;
    const concepts = files.values().filter((file) => isBelow(file, directory) && !/(^|\/)(index|log)\.md$/.test(file))
      .take(MAX_SAMPLED_CONCEPTS).toArray();
    if (indexData.okf_version || concepts.length && concepts.every((file) => readData(file).type)) {
      bundles.push(directory);
    }
  }
  return bundles;
}

function isBelow(file: string, directory: string): boolean {
  return directory === "." || file.startsWith(`${directory}/`);
}

/** Returns "" if `path` is not a regular file of at most `MAX_SAMPLED_BYTES`. */
function readSmallFile(path: string): string {
  const info = tryStat(path);
  return info?.isFile && info.size <= MAX_SAMPLED_BYTES ? Deno.readTextFileSync(path) : "";
}
