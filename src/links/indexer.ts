import { getPathKey } from "../core/mod.ts";
import { parsePage } from "../markdown/mod.ts";
import { createTableComparison, type Indexer, sql } from "../store/mod.ts";
import { indexCanvas, reindexCanvases, unindexCanvas } from "./canvas_links.ts";
import {
  analyzeLinks,
  indexFileName,
  indexLinks,
  type LinkAnalysis,
  listDistinctLinks,
  repairLinkIndex,
  resolveSkippedLookups,
  unindexFileName,
  unindexLinks,
} from "./link_index.ts";
import { updateRedirects } from "./redirects.ts";

/**
 * Indexes links, the names that they resolve to, and cited sources. Also updates redirects when a page's text changes.
 */
export const linkIndexer: Indexer<LinkAnalysis> = {
  name: "links",
  analyze: ({ path, parsed, text }) => analyzeLinks(path, parsed, text),
  index: indexLinks,
  remove: unindexLinks,
  onPageWritten(db, page, analysis) {
    if (page.rev > 1) updateRedirects(db, page, listDistinctLinks(analysis));
  },
  onPageDeleted: (db, page) => updateRedirects(db, page, []),
  onFileAdded(db, file) {
    indexFileName(db, file);
    indexCanvas(db, file, parsePage);
  },
  onFileReplaced: (db, file) => indexCanvas(db, file, parsePage),
  onFileRemoved(db, file) {
    unindexFileName(db, file);
    unindexCanvas(db, file);
  },
  onRebuildStarted: (db) => reindexCanvases(db, parsePage),
  onFragmentPurged(db, fragment) {
    db.run(sql`DELETE FROM skipped_files WHERE instr(key, ${getPathKey(fragment)})`);
    resolveSkippedLookups(db);
    db.run(sql`
      DELETE FROM link_redirects
      WHERE NOT is_active AND (instr(target, ${fragment}) OR instr(destination_path, ${fragment}))`);
  },

  pageTables: ["links", "cited_sources", "page_anchors"],
  sharedTables: ["link_names", "link_lookups", "link_dependencies", "canvas_links"],
  repair: repairLinkIndex,
  comparisons: [
    { area: "links", description: "its name or an alias", rows: "path AS subject, * FROM $.link_names" },
    {
      area: "links",
      description: "this link's dependencies",
      // The dependencies of an ambiguous link vary with the order in which its candidates were created.
      rows: `lookup_key AS subject, dependency FROM $.link_lookups LEFT JOIN $.link_dependencies ON lookup_id = id
        WHERE state <> 'ambiguous'`,
    },
    {
      area: "links",
      description: "a link",
      rows: `page_id AS subject, position, line, target, lookup_key, state, target_key
        FROM $.links LEFT JOIN $.link_lookups ON id = lookup_id`,
      isByPageId: true,
    },
    { area: "links", description: "a link of this canvas", rows: "file_key AS subject, * FROM $.canvas_links" },
    createTableComparison("links", "its anchors", "page_anchors"),
    createTableComparison("metadata", "a cited source", "cited_sources"),
  ],
};
