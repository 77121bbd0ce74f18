/** The first three categories are primary data. The others are derived data, which a repair can rebuild. */
export type ProblemCategory =
  | "database"
  | "content"
  | "history"
  | "pages"
  | "tree"
  | "search"
  | "links"
  | "metadata"
  | "vectors"
  | "mirror";

export interface VerifyProblem {
  area: ProblemCategory;
  /** A path, a revision as `path@rev`, a mirror file, or "" for the whole area. */
  subject: string;
  message: string;
}

const MAX_LISTED_PER_AREA = 100;

/** Counts every problem, and lists at most `MAX_LISTED_PER_AREA` for each area so that memory use is bounded. */
export class ProblemCollector {
  readonly listed: VerifyProblem[] = [];
  readonly counts: Partial<Record<ProblemCategory, number>> = {};
  total = 0;

  add(area: ProblemCategory, subject: string, message: string): void {
    this.total++;
    this.counts[area] = (this.counts[area] ?? 0) + 1;
    if (this.counts[area] <= MAX_LISTED_PER_AREA) this.listed.push({ area, subject, message });
  }

  /** Runs `check`. A storage error is recorded as a problem in `area`, so that the remaining checks still run. */
  runCheck(area: ProblemCategory, check: () => void): void {
    try {
      check();
    } catch (error) {
      this.addFailure(area, error);
    }
  }

  /** Records `error` as a problem in `area` if it is a storage error, and rethrows it otherwise. */
  addFailure(area: ProblemCategory, error: unknown): void {
    if (!isStorageFailure(error)) throw error;
    this.add(area, "", `cannot be checked: ${error.message}`);
  }
}

/** Returns whether `error` is a `storage` error or any SQLite error, since a corrupt file can cause either. */
export function isStorageFailure(error: unknown): error is Error {
  const { code } = error as { code?: string };
  return code === "storage" || code === "ERR_SQLITE_ERROR";
}
