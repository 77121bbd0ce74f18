import { getPathKey } from "../core/mod.ts";
import { type Database, readMountedSeq, type ScopedDatabase, sql, toSqlList, type WriteOrigin } from "../store/mod.ts";

/** The repository that a page refers to, and the checkout that it was last written or confirmed in. */
export interface PageOrigin {
  /** The value of `repo:`, or else the repository of `write`. */
  repo: string;
  write?: WriteOrigin & { at: string };
}

/** Records `origin` as the checkout that the page was last written or confirmed in. */
export function savePageOrigin(db: Database, pageId: number, { repo, branch, commit }: WriteOrigin, at: string): void {
  db.run(sql`INSERT OR REPLACE INTO page_origins VALUES (${pageId}, ${repo}, ${branch}, ${commit}, ${at})`);
}

/** Returns the origin of each page at `paths` that has one, by path. */
export function listPageOrigins({ db, scope }: ScopedDatabase, paths: string[]): Map<string, PageOrigin> {
  if (!hasOrigins(db)) return new Map();
  type Row = Record<"path" | "repo", string> & Record<"writer_repo" | "branch" | "commit_sha" | "at", string | null>;
  const rows = db.all<Row>(sql`
    SELECT p.path, coalesce(d.repo, o.repo) AS repo, o.repo AS writer_repo, o.branch, o.commit_sha, o.at
    FROM json_each(${JSON.stringify([...new Set(paths)].map(getPathKey))}) j CROSS JOIN pages p ON p.key = j.value
      LEFT JOIN declared_repositories d ON d.page_id = p.id LEFT JOIN page_origins o ON o.page_id = p.id
    WHERE coalesce(d.repo, o.repo) IS NOT NULL AND ${scope.toSqlCondition(sql`p.key`)}`);
  return new Map(rows.map(({ path, repo, writer_repo, branch, commit_sha, at }) => [path, {
    repo,
    write: writer_repo && at
      ? { repo: writer_repo, branch: branch ?? undefined, commit: commit_sha ?? undefined, at }
      : undefined,
  }]));
}

/** Returns the ids of the pages that refer to one of `repositories`. Applies no access check. */
export function listRepositoryPageIds(db: Database, repositories: string[]): Set<number> {
  if (!hasOrigins(db)) return new Set();
  const rows = db.all<{ page_id: number }>(sql`
    SELECT page_id FROM declared_repositories WHERE repo IN ${toSqlList(repositories)}
    UNION SELECT page_id FROM page_origins WHERE repo IN ${toSqlList(repositories)}
      AND page_id NOT IN (SELECT page_id FROM declared_repositories)`);
  return new Set(rows.map(({ page_id }) => page_id));
}

/**
 * Pages in a checkout's files belong to that checkout. A `repo:` key or a recorded origin there predates a migration, and
 * would hide the page in a fork or label it with a branch that it has since left.
 */
function hasOrigins(db: Database): boolean {
  return readMountedSeq(db) === undefined;
}
