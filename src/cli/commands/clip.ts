import { getClipPath, readClip, saveClip } from "../../importers/clip/mod.ts";
import type { Command } from "../command.ts";
import { AUTHOR_FLAG, createOperatorWriter } from "../operation_flags.ts";

/** For each status, the labels without and with `-dry-run`. */
const STATUS_LABELS = {
  created: ["Clipped to", "Would create"],
  updated: ["Updated", "Would update"],
  unchanged: ["Unchanged:", "Unchanged:"],
};

export const clipCommand: Command = {
  summary: "Save a web page, an HTML file or a PDF as a Markdown source",
  args: "URL-or-FILE",
  flags: {
    prefix: { value: "WIKI", description: "Save under raw/ of this top-level section (default: the root)" },
    name: { value: "NAME", description: "The name under raw/ (default: derived from the title)" },
    whole: { description: "Convert the whole web page, not only its main content" },
    replace: { description: "Replace a different source that has the same name" },
    encoding: { value: "NAME", description: "The input encoding, if the declared one is missing or wrong" },
    "dry-run": { description: "Print the source and write nothing" },
    ...AUTHOR_FLAG,
  },
  examples: [
    "wiki clip https://www.sqlite.org/wal.html -prefix storage",
    "wiki clip paper.pdf -name raft -dry-run",
  ],
  async run(context) {
    const dryRun = context.flags["dry-run"] === true;
    const getPath = (title: string) => getClipPath(context.getString("prefix") ?? "", context.getString("name"), title);
    // Validate `-prefix` and `-name` before the fetch.
    getPath("");
    const document = await readClip(context.args[0], {
      encoding: context.getString("encoding"),
      whole: context.flags.whole === true,
    });
    const options = { path: getPath(document.title), replace: context.flags.replace === true, dryRun };
    const result = await saveClip(
      await context.openWiki(),
      await createOperatorWriter(context, "cli"),
      document,
      options,
    );
    const { path, status, rev, content, warnings } = result;
    context.printResult(result, () => [
      ...content ? [content] : [],
      ...warnings.map((message) => `Warning: ${message}`),
      `${STATUS_LABELS[status][Number(dryRun)]} ${path}.md${rev ? `, revision ${rev}` : ""}`,
    ]);
  },
};
