import { findGitRoot, listShallowCommits, runGit } from "../git/mod.ts";

export interface LoggedCommit {
  sha: string;
  /** The author's time in ISO 8601. */
  at: string;
  author: string;
  subject: string;
  body: string;
  /** The changed files, relative to the directory that was read. */
  files: string[];
}

/** Overrides each setting that affects the output of `git log`. */
const LOG_OPTIONS = [
  "--ignore-missing",
  "--no-merges",
  "--no-show-signature",
  "--no-notes",
  "--no-color",
  "--encoding=UTF-8",
  "-z",
  "--format=%x00%H%x00%at%x00%an%x00%s%x00%b",
];
/** Each record has an empty field, five fields of the format, and the changed files. */
const LOG_RECORD = /\0([0-9a-f]{40,64})\0(\d*)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0\n?((?:[^\0]+\0)*)/g;

/**
 * Lists the newest `maxCount` commits of HEAD, without merges, with the files that they changed in `directory`. A commit
 * at which a shallow clone ends seems to add every file, so it is returned as `shallowCommit` instead.
 * @throws {WikiError} `storage` if git fails or `signal` aborts.
 */
export async function readCommitLog(
  directory: string,
  { maxCount, signal }: { maxCount: number; signal?: AbortSignal },
): Promise<{ commits: LoggedCommit[]; shallowCommit?: string }> {
  const selection = ["--name-only", "--no-renames", "--relative", "--root", "HEAD", "--"];
  const options = { cwd: directory, signal };
  const { stdout } = await runGit(["log", `-${maxCount}`, ...LOG_OPTIONS, ...selection], options);
  const commits = Array.from(
    new TextDecoder().decode(stdout).matchAll(LOG_RECORD),
    ([, sha, time, author, subject, body, files]) => ({
      sha,
      at: new Date(Number(time) * 1000).toJSON() ?? new Date(0).toJSON(),
      author,
      subject,
      body: body.trim(),
      files: files.split("\0").filter(Boolean),
    }),
  );
  const shallowShas = new Set(listShallowCommits(findGitRoot(directory)!));
  return {
    commits: commits.filter(({ sha }) => !shallowShas.has(sha)),
    shallowCommit: commits.find(({ sha }) => shallowShas.has(sha))?.sha,
  };
}

/** Words that introduce a cause, a purpose, a consequence or an alternative. */
const REASON_PATTERN =
  /\b(?:because|since|so that|, so|otherwise|due to|in order to|instead of|rather than|avoid|prevent|caus(?:e[sd]?|ing)\b|would|work[- ]?around|no longer|reason|turns out|le(?:ads?|d) to|result(?:s|ed) in|deadlock|race\b|regression)/gi;
const ROUTINE_SUBJECT =
  /^(?:(?:style|chore|docs?|ci)(?:\(.*?\))?:|wip\b|fixup!|bump\b|(?:re)?format\b|(?:run|apply) \w*(?:fmt|format|prettier|lint)|(?:fix )?(?:typos?|lint|whitespace|formatting)\b)/i;
/** Matches a line that is not the author's prose: a trailer, a link, a template's heading or checkbox, or a quotation. */
const NON_PROSE_LINE =
  /^\s*(?:[\w-]+-(?:by|id|on|to):|(?:fixes|closes|refs?):? +\S+\s*$|\S*https?:\/\/\S+\s*$|#|[-*] \[[ x]\]|>|\(cherry picked).*$/gim;
/** A squash merge lists the subjects of its commits in this form. */
const SQUASHED_SUBJECT = /^\* .*$/gm;
const MAX_SCORED_CHARS = 4000;

/**
 * Estimates how much of a reason a commit message gives: 0 for a subject alone, at least 1 for a stated reason or a
 * paragraph of prose, and negative for routine work with no explanation. Only the length applies to other languages.
 */
export function scoreReason({ subject, body }: Pick<LoggedCommit, "subject" | "body">): number {
  const prose = body.slice(0, MAX_SCORED_CHARS).replace(/<!--[^]*?-->|```[^]*?```/g, "").replace(NON_PROSE_LINE, "")
    .replace(SQUASHED_SUBJECT, "").replace(/\s+/g, " ").trim();
  const reasonCount = new Set(`${subject} ${prose}`.toLowerCase().match(REASON_PATTERN)).size;
  const score = 1.5 * Math.min(reasonCount, 3) + Math.min(prose.length / 200, 1.25);
  return ROUTINE_SUBJECT.test(subject) ? score / 2 - 1 : score;
}
