import type { getStatus, OperationOutput } from "../../operations/mod.ts";
import { escapeHtmlText, formatQuantity, type Html, type HtmlContent, renderHtml, renderTimestamp } from "../html.ts";
import { formatPageUrl } from "../urls.ts";
import { renderPanel } from "./panels.ts";

type ServerStatus = OperationOutput<typeof getStatus>;

const TASK_STATE_BADGES = {
  ok: ["success", "Up to date"],
  pending: ["note", "In progress"],
  failing: ["danger", "Failing"],
};

/** Renders the status of the background tasks: git synchronization and embedding. */
export function renderBackgroundPanels({ git, embedding, pages: pageCount }: ServerStatus): HtmlContent {
  return [
    git && renderPanel("Git repositories", renderHtml`<ul class="rows">${git.map(renderRepositoryRow)}</ul>`),
    embedding &&
    renderPanel("Semantic search", renderHtml`<ul class="rows">${renderEmbeddingRow(embedding, pageCount)}</ul>`),
  ];
}

/**
 * Renders a warning for each failing background task. The home page displays these, so that a failure is visible
 * without opening `/health`.
 */
export function renderBackgroundWarnings({ git = [], embedding }: ServerStatus): HtmlContent {
  const messages = git.filter(({ state }) => state === "failing").map(({ section }) =>
    renderHtml`The git repository of <strong>${
      escapeHtmlText(section)
    }</strong> is failing. Changes are stored locally until it recovers.`
  );
  if (embedding?.error) messages.push(renderHtml`Embedding is failing, so new text is found by keyword search only.`);
  return messages.map((text) =>
    renderHtml`<p class="notice warning"><span>${text} <a href="/health">See why</a></span></p>`
  );
}

function renderEmbeddingRow(
  { model, pending, error }: NonNullable<ServerStatus["embedding"]>,
  pageCount: number,
): Html {
  const [badgeClass, label] = TASK_STATE_BADGES[error ? "failing" : pending ? "pending" : "ok"];
  return renderHtml`<li><div class="grow"><strong>${escapeHtmlText(model)}</strong>
      <small>${formatQuantity(pageCount - pending, "page")} embedded${
        pending > 0 && `, ${formatQuantity(pending, "page")} to go`
      }</small>
      ${renderErrorText(error)}</div>
    ${
      pending > 0 &&
      renderHtml`<progress value="${pageCount - pending}" max="${pageCount}" aria-label="Pages embedded"></progress>`
    }
    <span class="chip ${badgeClass}">${label}</span></li>`;
}

function renderRepositoryRow(repository: NonNullable<ServerStatus["git"]>[number]): Html {
  const { section, url, read_only, state, commit, unpushed, pulled_at, pushed_at, error, skipped } = repository;
  const [badgeClass, label] = TASK_STATE_BADGES[state];
  const details = [
    commit && renderHtml`at <code>${commit.slice(0, 8)}</code>`,
    pulled_at ? renderHtml`pulled ${renderTimestamp(pulled_at)}` : "not pulled yet",
    pushed_at && renderHtml`pushed ${renderTimestamp(pushed_at)}`,
    unpushed > 0 && `${formatQuantity(unpushed, "change")} to push`,
  ].filter(Boolean).map((detail, index) => [index > 0 && " · ", detail]);
  const errors = [error, ...skipped.map(({ name, reason }) => `skipped ${name}: ${reason}`)].map(renderErrorText);
  return renderHtml`<li><div class="grow"><a href="${formatPageUrl(section)}">${escapeHtmlText(section)}</a>
      <span class="path">${escapeHtmlText(url)}</span><small class="sentence">${details}</small>${errors}</div>
    ${
      read_only && renderHtml`<span class="chip">Read-only</span>`
    }<span class="chip ${badgeClass}">${label}</span></li>`;
}

function renderErrorText(text: string | undefined): HtmlContent {
  return text && renderHtml`<small class="sentence problem">${escapeHtmlText(text)}</small>`;
}
