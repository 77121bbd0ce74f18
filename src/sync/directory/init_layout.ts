import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { decodeText, quoteShellArgument, quoteValue, WikiError } from "../../core/mod.ts";
import { getDominantLineEnding } from "../../markdown/source_text.ts";
import { runGit } from "../../git/mod.ts";
import { mergeIndexPage } from "../merge_index.ts";
import { mergeLog } from "../merge_log.ts";

/** The initial files of mcp-llm-wiki's layout. The merge driver names below are also mcp-llm-wiki's. */
const SEED_FILES: Record<string, string> = { "raw/.gitkeep": "", "wiki/index.md": "# Index\n", "log.md": "# Log\n" };
export const MERGE_ATTRIBUTES = ["log.md merge=llm-wiki-log", "index.md merge=llm-wiki-index"];
const MERGE_DRIVERS = { log: mergeLog, index: mergeIndexPage };

/** Lists the files that a reset deletes: those under raw/ and wiki/, and log.md, except unmodified `SEED_FILES`. */
export function listFilesDeletedByReset(root: string): string[] {
  const listFiles = (name: string): string[] => {
    const stat = lstatSync(join(root, name), { throwIfNoEntry: false });
    if (stat?.isDirectory()) {
      return readdirSync(join(root, name)).sort().flatMap((child) => listFiles(`${name}/${child}`));
    }
    const isSeed = stat?.isFile() && name in SEED_FILES &&
      readFileSync(join(root, name), "utf8").trim() === SEED_FILES[name].trim();
    return stat && !isSeed ? [name] : [];
  };
  return ["raw", "wiki", "log.md"].flatMap(listFiles);
}

export function deleteFilesForReset(root: string): void {
  for (const name of ["raw", "wiki", "log.md"]) rmSync(join(root, name), { recursive: true, force: true });
}

/** Creates the missing layout files and `.gitattributes` lines under `root`. Returns the names of the files written. */
export function createInitialLayoutFiles(root: string): string[] {
  const missingNames = Object.keys(SEED_FILES).filter((name) =>
    !lstatSync(join(root, name), { throwIfNoEntry: false })
  );
  for (const name of missingNames) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), SEED_FILES[name], { flag: "wx" });
  }
  const file = join(root, ".gitattributes");
  const text = existsSync(file) ? readFileSync(file, "utf8") : "";
  const lines = text.split("\n").map((line) => line.trim().replace(/\s+/g, " "));
  const missingLines = MERGE_ATTRIBUTES.filter((line) => !lines.includes(line));
  if (!missingLines.length) return missingNames;
  if (/[^\n]$/.test(text)) missingLines.unshift("");
  writeFileSync(file, missingLines.map((line) => line + getDominantLineEnding(text)).join(""), { flag: "a" });
  return [...missingNames, ".gitattributes"];
}

/**
 * Registers `program` as the merge driver in the local git config of `root`. Returns false if `root` is not a clone.
 */
export async function installMergeDrivers(root: string, program: string[]): Promise<boolean> {
  const gitDir = join(root, ".git");
  if (!existsSync(gitDir)) return false;
  // Git expands % placeholders and then passes the command to sh.
  const command = program.map(quoteShellArgument).join(" ").replaceAll("%", "%%");
  for (const kind of Object.keys(MERGE_DRIVERS)) {
    const driver = `${command} init -merge ${kind} -- %O %A %B`;
    await runGit(["config", "--local", `merge.llm-wiki-${kind}.driver`, driver], { gitDir });
  }
  return true;
}

/** Merges the three files as a git merge driver, writing the result to `currentFile`. */
export function runMergeDriver(
  kind: keyof typeof MERGE_DRIVERS,
  baseFile: string,
  currentFile: string,
  otherFile: string,
): void {
  const [baseText, currentText, otherText] = [baseFile, currentFile, otherFile].map((file) => {
    if (!existsSync(file)) throw new WikiError("not_found", `the file ${quoteValue(file)} does not exist`);
    return decodeText(readFileSync(file), quoteValue(file));
  });
  writeFileSync(currentFile, MERGE_DRIVERS[kind](baseText, otherText, currentText));
}
