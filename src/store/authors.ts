import type { Database } from "./database.ts";
import { buildWrittenInScopeCondition, type ScopedDatabase } from "./scope.ts";
import { sql } from "./sql.ts";

/** Lists the authors of the revisions that were written in scope and are still there, most active first. */
export function queryAuthors({ db, scope }: ScopedDatabase): { author: string; edits: number }[] {
  // Only a revision with a former address outside the scope can have been written outside it.
  const movedInRevisions = scope.sections && sql`
    UNION ALL SELECT author, -1 FROM revisions r
    WHERE id IN (SELECT revision_id FROM old_addresses WHERE NOT ${scope.toSqlCondition(sql`key`)})
      AND ${scope.toSqlCondition(sql`r.key`)} AND (${buildWrittenInScopeCondition(scope)}) IS NOT 1`;
  return db.all(sql`
    SELECT author, sum(count) AS edits FROM (
      SELECT author, count FROM revision_counts WHERE ${scope.toSqlCondition(sql`section_key`)}
      ${movedInRevisions ?? sql``})
    WHERE author <> '' GROUP BY author HAVING edits > 0 ORDER BY edits DESC, author`);
}

/** Lists the names from `queryAuthors` in ascending order. */
export function listAuthorNames(scopedDb: ScopedDatabase): string[] {
  return queryAuthors(scopedDb).map(({ author }) => author).sort();
}

/** Recomputes `revision_counts`, which triggers otherwise maintain. */
export function rebuildRevisionCounts(db: Database): void {
  db.exec(`
    DELETE FROM revision_counts;
    INSERT INTO revision_counts
    SELECT author, substr(key, 1, instr(key || '/', '/') - 1), count(*) FROM revisions GROUP BY 1, 2`);
}
