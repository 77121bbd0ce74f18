import type { CitationStatus, ContextPage, ContextResponse } from "../operations/mod.ts";
import type { QuotedSource } from "./quoted_sources.ts";

/** Formats the result of the context operation as Markdown. Returns "" if the result is empty. */
export function formatContextMarkdown(
  {
    pages,
    omitted,
    omitted_pages,
    commits = [],
    commits_incomplete,
    next_step,
    map = [],
    decisions = [],
    recent = [],
    stale = [],
    stale_incomplete,
    stale_reason,
    pages_incomplete,
  }: ContextResponse,
): string {
  const formatList = (heading: string, items: string[]) =>
    items.length ? `## ${heading}\n${items.map((item) => `- ${item}`).join("\n")}` : "";
  return [
    map.length ? `Sections (pages): ${map.map(({ path, pages }) => `${path} (${pages})`).join(", ")}` : "",
    ...pages.map((page) => `## ${page.title} (${formatPageReference(page)})${formatPageBody(page, true)}`),
    omitted ? `${omitted} more ${omitted === 1 ? "page applies" : "pages apply"}.` : "",
    omitted_pages?.map(({ path, title }) => `- ${title} (${path})`).join("\n"),
    next_step,
    pages_incomplete ? `Other pages may apply: ${pages_incomplete}` : "",
    formatList(
      "Commits that explain this code",
      commits.map(({ sha, at, author, subject, body }) =>
        `${sha.slice(0, 10)} ${at.slice(0, 10)} ${author}: ${subject}${body && `\n${body.replace(/^(?=.)/gm, "  ")}`}`
      ),
    ),
    commits_incomplete ? `Other commits may explain it: ${commits_incomplete}` : "",
    formatList("Decisions", decisions.map(({ path, title }) => `${title} (${path})`)),
    formatList(
      "Pages whose code has changed",
      stale.map(({ path, title, code }) =>
        `${title ? `${title} (${path})` : path}: ${code.map(formatCitationStatus).join("; ")}`
      ),
    ),
    stale_incomplete
      ? `The check for stale pages is incomplete${stale_reason ? ` (${stale_reason})` : ""}; lint may find more.`
      : "",
    formatList(
      "Recent changes",
      recent.map(({ op, path, author, comment, at }) =>
        `${at.slice(0, 10)} ${op} ${path}${author && ` by ${author}`}${comment && `: ${comment}`}`
      ),
    ),
  ].filter(Boolean).join("\n\n");
}

/** Converts `page` for a hook's response. Without `withFreshStates`, a fresh citation is listed without its state. */
export function toQuotedPage(page: ContextPage, { withFreshStates = true } = {}): QuotedSource {
  return { origin: `page ${formatPageReference(page)}`, text: page.title + formatPageBody(page, withFreshStates) };
}

function formatPageReference(page: ContextPage): string {
  return `${page.path}@${page.rev}${formatRecordState(page)}`;
}

/** Formats the lines that follow a page's title, each after a line break. */
function formatPageBody({ from_branch, code, mentions, excerpt }: ContextPage, withFreshStates: boolean): string {
  return [
    from_branch && formatBranchNotice(from_branch),
    ...code.map((status) =>
      `Cites ${withFreshStates || status.state !== "fresh" ? formatCitationStatus(status) : status.anchor}`
    ),
    mentions && `Mentions ${mentions.join(", ")}`,
    excerpt,
  ].filter(Boolean).map((line) => `\n${line}`).join("");
}

export function formatBranchNotice(branch: string): string {
  return `Written on the branch ${JSON.stringify(branch)}, at a commit that is not in this checkout's history.`;
}

export function formatRecordState({ status, superseded, superseded_by }: Partial<ContextPage>): string {
  if (superseded_by) return `, superseded by ${superseded_by}`;
  return status ? `, ${status}` : superseded ? ", superseded" : "";
}

/** Formats a citation as `anchor: state`, followed by its new anchor, the reason and the causes if there are any. */
export function formatCitationStatus(status: CitationStatus): string {
  const { anchor, state, moved_to, reason } = status;
  const warning = state === "changed" ? " since the page was confirmed" : "";
  const explanation = reason && state !== "missing" ? ` (${reason})` : "";
  return `${anchor}: ${state}${warning}${moved_to ? `, now ${moved_to}` : ""}${explanation}${
    formatChangeCauses(status)
  }`;
}

/** Formats what made a citation stale as a suffix of its description. Returns "" if that is unknown. */
export function formatChangeCauses(
  { commits = [], uncommitted }: Pick<CitationStatus, "commits" | "uncommitted">,
): string {
  const causes = [
    ...uncommitted ? ["uncommitted changes"] : [],
    ...commits.map(({ sha, subject }) => `${sha.slice(0, 10)} ${JSON.stringify(subject)}`),
  ];
  return causes.length ? ` [by ${causes.join(", ")}]` : "";
}
