import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { resolveRealPath, tryStat } from "../core/mod.ts";
import { PAGES_DIRECTORY } from "../repository/mod.ts";
import type { StagedFileChanges } from "./staged_file_changes.ts";

// The files that introduce `.wiki/` to a reader who does not have whywiki.

const README_TEXT = `This directory is the project's wiki: why the code is as it is.

Each .md file is a page, in plain Markdown. Read and edit the pages with any
tool, and commit them with the code. A page's front matter may list under
"code:" the files and symbols that it explains, each with a fingerprint of the
code as it was when the page was last confirmed. [[name]] links to a page.

whywiki (the "wiki" command) is optional. It searches the pages, gives them to
coding agents, and reports those whose code has changed.
`;

/** The files of a new wiki, by name. Neither is a page, and they let git commit a wiki that has no pages yet. */
const INITIAL_FILES: Record<string, string> = {
  ".gitignore": "# Commit every page, even if a rule for the code matches its path.\n!*/\n!*.md\n",
  "README.txt": README_TEXT,
};

const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"];
const POINTER_LINES = [
  "<!-- whywiki -->",
  "Decisions and the reasons for this code are Markdown pages in `.wiki/`. Before you change a file, read the pages that",
  "cite it: call `wiki_context` if you have that tool, or else search `.wiki/` for the file's path.",
  "<!-- /whywiki -->",
];
/** Matches the pointer, which contains no other start marker, and the line breaks that `appendPointer` adds. */
const POINTER_PATTERN = /(\r?\n)?(\r?\n)?^<!-- whywiki -->(?:(?!<!-- whywiki -->)[^])*?<!-- \/whywiki -->(\r?\n)?/m;
/** Matches Claude Code's import of AGENTS.md. */
const IMPORT_PATTERN = /(?:^|\s)@(?:\.\/)?AGENTS\.md(?![\w/])/;
const CODE_PATTERN = /^(```|~~~)[^]*?^\1|`[^`\n]*`/gm;

/** Stages each initial file of `.wiki/` that is missing. */
export function addWikiDirectory(files: StagedFileChanges): void {
  for (const [name, initialText] of Object.entries(INITIAL_FILES)) {
    files.editFile(`${PAGES_DIRECTORY}/${name}`, (text) => text ?? initialText);
  }
}

/** Whether `.wiki/` has anything besides its initial files and hidden ones, such as the journal. */
export function hasWikiContent(root: string): boolean {
  const directory = join(root, PAGES_DIRECTORY);
  const names = tryStat(directory)?.isDirectory ? readdirSync(directory) : [];
  return names.some((name) => !name.startsWith(".") && !Object.hasOwn(INITIAL_FILES, name));
}

/** Stages the removal of `.wiki/` if it has nothing but its unmodified initial files. */
export function removeEmptyWikiDirectory(files: StagedFileChanges): void {
  if (!files.isInsideRoot(PAGES_DIRECTORY) || hasWikiContent(files.root)) return;
  for (const [name, initialText] of Object.entries(INITIAL_FILES)) {
    const isInitial = (text?: string) => text?.replaceAll("\r\n", "\n") === initialText;
    files.editFile(`${PAGES_DIRECTORY}/${name}`, (text) => isInitial(text) ? undefined : text);
  }
}

/**
 * Stages a pointer to `.wiki/` in each instruction file that has none and does not import another. If there is no such
 * file, it creates `preferredFile`. Returns false if every candidate is a symbolic link that cannot be written through.
 */
export function addPointer(files: StagedFileChanges, preferredFile: "AGENTS.md" | "CLAUDE.md"): boolean {
  const existingFiles = listInstructionFiles(files);
  const targets = existingFiles.filter((file) =>
    file === "AGENTS.md" || !IMPORT_PATTERN.test(files.readText(file)!.replace(CODE_PATTERN, ""))
  );
  const newFile = [preferredFile, ...INSTRUCTION_FILES].find((file) =>
    !lstatSync(join(files.root, file), { throwIfNoEntry: false })
  );
  if (!targets.length && newFile) targets.push(newFile);
  for (const file of targets) files.editFile(file, appendPointer);
  return targets.length > 0;
}

/** Stages the removal of the pointer, and of a file that has nothing else. */
export function removePointer(files: StagedFileChanges): void {
  for (const file of listInstructionFiles(files)) {
    files.editFile(file, (text) => {
      const remainingText = text!.replace(
        POINTER_PATTERN,
        (_pointer, firstBreak?: string, secondBreak?: string, finalBreak?: string, offset?: number) =>
          // One line break remains to terminate the preceding line, if the pointer's own line was terminated.
          finalBreak && (secondBreak || offset) ? firstBreak ?? "" : "",
      );
      return remainingText || !text!.startsWith(POINTER_LINES[0]) ? remainingText : undefined;
    });
  }
}

function appendPointer(text: string | undefined): string {
  if (text === undefined) return `${POINTER_LINES.join("\n")}\n`;
  if (POINTER_PATTERN.test(text)) return text;
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const pointer = POINTER_LINES.join(eol);
  // A missing final line break stays missing, which lets `removePointer` restore the original bytes.
  return /[^\n]$/.test(text) ? text + eol + eol + pointer : text + eol + pointer + eol;
}

/** Lists the instruction files in the working tree. Two names of one file count once. */
function listInstructionFiles(files: StagedFileChanges): string[] {
  const existingFiles = INSTRUCTION_FILES.filter((file) =>
    tryStat(join(files.root, file))?.isFile && files.isInsideRoot(file)
  );
  return [...Map.groupBy(existingFiles, (file) => resolveRealPath(join(files.root, file))).values()].map(([file]) =>
    file
  );
}
