import { createTableComparison, type Database, type Indexer, type PageIdentity, sql } from "../store/mod.ts";
import { getLiteralPrefix, parseCitation } from "./citation.ts";
import { parseFrontMatterCitations } from "./front_matter_entries.ts";
import { findCodeMentions } from "./mentions.ts";
import { readRuleGlobs, type RuleGlobs } from "./rule_globs.ts";

type MentionRow = [name: string, wordHash: number, line: number];

interface CitationAnalysis {
  /** The valid entries of `code:`. */
  citations: string[];
  /** One message for each invalid entry. */
  problems: string[];
  isPinned: boolean;
  status?: string;
  rule?: RuleGlobs;
  /** An array of `MentionRow`. A worker transfers JSON several times as fast as objects. */
  mentionsJson: string;
}

/** Indexes the code that a page applies to (`code:`, a rule file's globs and code spans), its status and `pinned:`. */
export const citationIndexer: Indexer<CitationAnalysis> = {
  name: "citations",
  analyze({ path, parsed: { frontMatter, codeSpans, status } }) {
    const { pinned } = frontMatter;
    const rule = readRuleGlobs(path, frontMatter);
    return {
      ...parseFrontMatterCitations(frontMatter),
      isPinned: typeof pinned === "string" ? /^(true|yes)$/i.test(pinned) : rule?.isUnconditional ?? false,
      status,
      rule,
      mentionsJson: JSON.stringify(
        findCodeMentions(codeSpans).map(({ name, wordHash, line }): MentionRow => [name, wordHash, line]),
      ),
    };
  },
  listProblems: ({ problems }) => problems,
  index(db, page, { citations, isPinned, status, rule, mentionsJson }, isNewPath) {
    if (!isNewPath) deleteCitations(db, page);
    citations.forEach((entry, position) => {
      const prefix = getLiteralPrefix(parseCitation(entry));
      db.run(sql`INSERT INTO citations VALUES (${page.id}, ${position}, ${entry}, ${prefix})`);
    });
    if (isPinned) db.run(sql`INSERT INTO pinned_pages VALUES (${page.id})`);
    if (status) db.run(sql`INSERT INTO record_statuses VALUES (${page.id}, ${status})`);
    if (rule) {
      const [included, excluded] = [rule.included, rule.excluded].map((globs) => JSON.stringify(globs));
      db.run(sql`INSERT INTO rule_globs VALUES (${page.id}, ${included}, ${excluded})`);
    }
    const mentions: MentionRow[] = JSON.parse(mentionsJson);
    db.insertRows("code_mentions", mentions.map(([name, wordHash, line]) => [page.id, name, wordHash, line]));
  },
  remove: deleteCitations,

  pageTables: ["citations", "pinned_pages", "record_statuses", "rule_globs", "code_mentions"],
  comparisons: [
    createTableComparison("metadata", "a code citation", "citations"),
    createTableComparison("metadata", "its pin", "pinned_pages"),
    createTableComparison("metadata", "its status", "record_statuses"),
    createTableComparison("metadata", "its globs", "rule_globs"),
    createTableComparison("metadata", "a code span", "code_mentions"),
  ],
};

function deleteCitations(db: Database, { id }: PageIdentity): void {
  db.run(sql`DELETE FROM citations WHERE page_id = ${id}`);
  db.run(sql`DELETE FROM pinned_pages WHERE page_id = ${id}`);
  db.run(sql`DELETE FROM record_statuses WHERE page_id = ${id}`);
  db.run(sql`DELETE FROM rule_globs WHERE page_id = ${id}`);
  db.run(sql`DELETE FROM code_mentions WHERE page_id = ${id}`);
}
