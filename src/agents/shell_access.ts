import { basename, resolve } from "node:path";
import { type Command, forEachChild, parse, type SyntaxNode } from "unbash";
import type { CitedLineRange } from "../citations/mod.ts";
import { tryStat } from "../core/mod.ts";
import { parsePatch, toLineRange, type ToolAccess } from "./tool_access.ts";

const toSet = (names: string) => new Set(names.split(" "));

/** The programs that print the files among their arguments. */
const READERS = toSet("cat bat tac nl less more head tail sed awk grep egrep fgrep rg ag get-content gc type");
/** The other programs that change no file, unless their output is redirected. */
const READ_ONLY_PROGRAMS = toSet("ls pwd echo printf wc which stat file tree cut tr diff true false test [ sleep find");
const READ_ONLY_GIT_COMMANDS = toSet("status log diff show blame grep ls-files rev-parse");
/** The programs that change each file among their arguments. */
const WRITERS = toSet("tee rm unlink mv truncate");
const SHELLS = toSet("sh bash zsh");
/** The programs that run the command in their arguments. */
const WRAPPERS = toSet("command env nice sudo");
const WRITE_OPERATORS = toSet("> >> >| &> &>>");
const MAX_NESTING_DEPTH = 3;

/**
 * Derives the files that the shell command `source` reads and edits from its literal arguments. It runs nothing and
 * expands no variable or glob. A command that is not known to be read-only sets `mayEditOtherFiles`.
 */
export function analyzeShellCommand(source: string, cwd: string): ToolAccess {
  const analyzer = new ShellAnalyzer(cwd);
  analyzer.visitScript(source, 0);
  return analyzer.access;
}

class ShellAnalyzer {
  readonly access: ToolAccess = { reads: [], edits: [] };

  constructor(private directory: string) {}

  visitScript(source: string, depth: number): void {
    const script = parse(source);
    if (script.errors?.length) this.access.mayEditOtherFiles = true;
    this.#visitNode(script, depth);
  }

  #visitNode(node: SyntaxNode, depth: number, parent?: SyntaxNode): void {
    const { reads, edits } = this.access;
    const [directory, readCount] = [this.directory, reads.length];
    if (node.type === "Command") this.#visitCommand(node, depth);
    if (node.type === "Redirect" && node.target) {
      const name = node.target.value;
      if (node.operator === "<") reads.push(...this.#listExistingFiles([name]).map((file) => ({ file })));
      if (WRITE_OPERATORS.has(node.operator) && !name.startsWith("/dev/")) {
        if (/[$`~]/.test(name)) this.access.mayEditOtherFiles = true;
        else edits.push({ file: resolve(directory, name), isGenerated: !copiesHereDocument(parent) });
      }
    }
    forEachChild(node, (child) => this.#visitNode(child, depth, node));
    if (node.type === "Subshell") this.directory = directory;
    if (node.type === "Pipeline" && node.commands[1]?.type === "Command") {
      // As in `nl -ba FILE | sed -n 10,20p`.
      const [source, filter] = node.commands.map((command) => command.type === "Command" ? listWords(command) : []);
      const lines = ["cat", "nl"].includes(source[0]) && findPrintedLines(filter[0], filter.slice(1));
      if (lines && reads.length === readCount + 1) reads[readCount].lines = lines;
    }
  }

  #visitCommand(command: Command, depth: number): void {
    const { access } = this;
    const words = listWords(command);
    if (!words.length) return;
    const [program, args] = [basename(words[0]).toLowerCase(), words.slice(1)];
    const operands = args.filter((argument) => !argument.startsWith("-"));
    const isInPlace = ["sed", "perl"].includes(program) && args.some((flag) => /^(-[a-zE0]*i|--in-place)/.test(flag));
    const isGenerated = !isInPlace && !copiesHereDocument(command);
    const addEdits = (names: string[]) =>
      access.edits.push(...this.#listExistingFiles(names).map((file) => ({ file, isGenerated })));
    if (program === "cd") {
      // After the command has run, the event's `cwd` may already be the target.
      const target = resolve(this.directory, operands[0] ?? ".");
      if (tryStat(target)?.isDirectory) this.directory = target;
    } else if (SHELLS.has(program) && /^-\w*c$/.test(args[0]) && depth < MAX_NESTING_DEPTH) {
      const { directory } = this;
      this.visitScript(args[1] ?? "", depth + 1);
      this.directory = directory;
    } else if (READERS.has(program) && !isInPlace) {
      const lines = findPrintedLines(program, args);
      access.reads.push(...this.#listExistingFiles(operands).map((file) => ({ file, lines })));
    } else if (!isReadOnly(program, args)) {
      access.mayEditOtherFiles = true;
      if (isInPlace || WRITERS.has(program)) addEdits(operands);
      else if (program === "cp") addEdits(operands.slice(-1));
      else if (program === "wiki") access.writesPage ||= operands.includes("put") || operands.includes("cite");
      else if (program === "apply_patch") {
        const bodies = command.redirects.flatMap((redirect) => redirect.type === "HereDoc" ? redirect.body.text : []);
        access.edits.push(...parsePatch([...args, ...bodies].join("\n"), this.directory));
      }
    }
  }

  #listExistingFiles(names: string[]): string[] {
    return names.map((name) => resolve(this.directory, name)).filter((file) => tryStat(file)?.isFile);
  }
}

/** Returns the program and its arguments, without the wrappers that precede it. */
function listWords({ name, args }: Command): string[] {
  const words = [...name ? [name] : [], ...args].map((word) => word.type === "Word" ? word.value : word.text);
  while (WRAPPERS.has(words[0]) || /^\w+=/.test(words[0] ?? "")) words.shift();
  return words;
}

/** Whether `node` is a command whose output is text that the agent wrote, as in `cat > FILE <<END`. */
function copiesHereDocument(node: SyntaxNode | undefined): boolean {
  return node?.type === "Command" && ["cat", "tee"].includes(listWords(node)[0]) &&
    node.redirects.some(({ type }) => type === "HereDoc");
}

function isReadOnly(program: string, args: string[]): boolean {
  if (program === "git") return READ_ONLY_GIT_COMMANDS.has(args.find((argument) => !argument.startsWith("-")) ?? "");
  return READ_ONLY_PROGRAMS.has(program) && !args.some((argument) => /^-(exec|ok|delete|fprint)/.test(argument));
}

/** Returns the lines that `head`, `tail -n +N` or `sed -n` prints, from the first to the last. */
function findPrintedLines(program: string, args: string[]): CitedLineRange | undefined {
  const text = args.join(" ");
  const count = /(?:^| )(?:-n ?|--lines[= ]|-)(\+?\d+)(?: |$)/.exec(text)?.[1];
  if (program === "head" && (count || !args.some((flag) => flag.startsWith("-")))) {
    return toLineRange(1, +(count ?? 10));
  }
  if (program === "tail" && count?.startsWith("+")) return toLineRange(Math.max(1, Number(count)), Infinity);
  if (program !== "sed" || !args.includes("-n")) return undefined;
  const bounds = Array.from(text.matchAll(/(?:^|[ ;])(\d+)(?:,(\d+|\$))? ?p(?=[ ;]|$)/g))
    .flatMap(([, first, last = first]) => [Number(first), last === "$" ? Infinity : Number(last)]);
  return toLineRange(Math.max(1, Math.min(...bounds)), Math.max(...bounds));
}
