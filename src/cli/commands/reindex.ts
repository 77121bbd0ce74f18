import { refreshIndexes } from "../../store/mod.ts";
import type { Command } from "../command.ts";
import { embedAllPages } from "../embedding.ts";
import { updateCommitIndex } from "../recall_updates.ts";
import { createProgressBar, formatCountWithNoun } from "../terminal.ts";

export const reindexCommand: Command = {
  summary: "Rebuild the search and link indexes, and wait until every page is embedded",
  flags: { commits: { description: "Only add the missing commits to the index of commit messages" } },
  examples: ["wiki reindex", "wiki reindex -languages german,french"],
  async run(context) {
    if (context.flags.commits) {
      // The index depends on the languages of a local wiki.
      if (context.hasWiki) await context.createOperationContext();
      return await updateCommitIndex(context);
    }
    const wiki = await context.openWiki();
    let pageCount: number;
    {
      await using progressBar = createProgressBar("Rebuilding the index");
      pageCount = await refreshIndexes(wiki, { force: true, onProgress: progressBar.update });
    }
    await updateCommitIndex(context);
    await embedAllPages(wiki);
    context.printResult({ pages: pageCount }, () => `Indexed ${formatCountWithNoun(pageCount, "page")}`);
  },
};
