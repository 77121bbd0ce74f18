import { decodeText, escapeControlCharacters, quoteValue, WikiError } from "../../core/mod.ts";
import * as ops from "../../operations/mod.ts";
import type { Command } from "../command.ts";
import { formatBranchNotice, formatCitationStatus } from "../../agents/mod.ts";
import { POLICY_FLAGS } from "../flag_tables.ts";
import { createOperationFlags, performOperationFromFlags } from "../operation_flags.ts";
import { writeStdout } from "../terminal.ts";

export const getCommand: Command = {
  summary: "Print a page, a part of it or an old revision",
  args: "PATH",
  flags: createOperationFlags(ops.getPage, "path"),
  examples: ["wiki get decisions/queue", "wiki get decisions/queue -rev -1", "wiki get ops/runbook -section Rollback"],
  async run(context) {
    const page = await performOperationFromFlags(context, ops.getPage, { path: context.args[0] });
    if ("outline" in page) {
      return context.printResult(
        page,
        () => page.outline.map(({ level, text, line }) => `${line}\t${"#".repeat(level)} ${text}`),
      );
    }
    if (context.flags.json) return context.printResult(page, () => "");
    // Control characters are escaped only for a terminal; a file or a pipe receives the exact bytes.
    writeStdout(Deno.stdout.isTerminal() ? escapeControlCharacters(page.content) : page.content);
    if (page.from_branch) console.error(escapeControlCharacters(formatBranchNotice(page.from_branch)));
    for (const citation of page.code?.filter(ops.isStaleOrUncheckedCitation) ?? []) {
      console.error(escapeControlCharacters(`Cites ${formatCitationStatus(citation)}`));
    }
    if (page.next_offset) console.error(`\nMore with -offset ${page.next_offset}.`);
  },
};

export const putCommand: Command = {
  summary: "Write a page from a file or from stdin",
  args: "PATH [FILE]",
  flags: { ...createOperationFlags(ops.updatePage, "path", "content"), ...POLICY_FLAGS },
  examples: ['wiki put decisions/queue queue.md -comment "the bank API times out"', "echo '# Notes' | wiki put notes"],
  async run(context) {
    const [path, file = "-"] = context.args;
    const content = decodeText(await readInput(file), file === "-" ? "the input" : quoteValue(file));
    const { content: _, ...writeResult } = await performOperationFromFlags(context, ops.updatePage, { path, content });
    const verb = writeResult.created
      ? "Created"
      : writeResult.unchanged
      ? "Unchanged:"
      : writeResult.merged
      ? "Merged into"
      : "Updated";
    context.printResult(writeResult, () => [
      `${verb} ${writeResult.path}, revision ${writeResult.rev}`,
      ...(writeResult.warnings ?? []).map(({ message }) => `Warning: ${message}`),
    ]);
  },
};

async function readInput(file: string): Promise<Uint8Array> {
  try {
    return file === "-" ? await new Response(Deno.stdin.readable).bytes() : await Deno.readFile(file);
  } catch (error) {
    throw new WikiError("bad_request", `cannot read ${quoteValue(file)}: ${(error as Error).message}`);
  }
}
