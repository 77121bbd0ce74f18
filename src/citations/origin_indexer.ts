import { normalizeRepositoryUrl } from "../git/mod.ts";
import { createTableComparison, type Indexer, sql } from "../store/mod.ts";
import { listPageCitations } from "./citation_index.ts";
import { parseFrontMatterCitations } from "./front_matter_entries.ts";
import { savePageOrigin } from "./origins.ts";

interface OriginAnalysis {
  /** The normalized value of `repo:`. */
  repo?: string;
  citations: string[];
}

/** Indexes the front matter key `repo:`, and records the checkout that writes a page. */
export const originIndexer: Indexer<OriginAnalysis> = {
  name: "origins",
  analyze({ parsed: { frontMatter } }) {
    const repo = typeof frontMatter.repo === "string" && frontMatter.repo.trim();
    return {
      repo: repo ? normalizeRepositoryUrl(repo) : undefined,
      citations: parseFrontMatterCitations(frontMatter).citations,
    };
  },
  onPageWritten(db, page, { citations }, { origin, move, at }) {
    if (!origin || move) return;
    // An edit from another repository that leaves the citations alone must not reassign them.
    const isSameRepository = db.getValue(sql`SELECT repo FROM page_origins WHERE page_id = ${page.id}`) === origin.repo;
    const previousCitations = listPageCitations(db, page.id);
    const keepsCitations = citations.length > 0 && String(citations) === String(previousCitations);
    if (isSameRepository || !keepsCitations) savePageOrigin(db, page.id, origin, at);
  },
  index(db, { id }, { repo }, isNewPath) {
    if (!isNewPath) db.run(sql`DELETE FROM declared_repositories WHERE page_id = ${id}`);
    if (repo) db.run(sql`INSERT INTO declared_repositories VALUES (${id}, ${repo})`);
  },
  remove(db, { id }) {
    db.run(sql`DELETE FROM declared_repositories WHERE page_id = ${id}`);
  },

  pageTables: ["declared_repositories"],
  comparisons: [createTableComparison("metadata", "its repository", "declared_repositories")],
};
