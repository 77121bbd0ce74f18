import { WikiError } from "../../core/mod.ts";
import { listSections, requireSection } from "../../operations/mod.ts";
import { renderInputField } from "../forms.ts";
import { escapeHtmlText, type Html, renderHtml } from "../html.ts";
import { performFormOperation, type RequestContext } from "../request_context.ts";
import { formatUrlWithQuery } from "./navigation.ts";

/** Renders the input of the `prefix` query parameter, with the wiki's sections as suggestions. */
export async function renderSectionField(context: RequestContext): Promise<Html> {
  const { sections } = await performFormOperation(context, listSections);
  const attributes = renderHtml`list="ui:sections" placeholder="The whole wiki" autocomplete="off" spellcheck="false"`;
  return renderHtml`${renderInputField("Section", "prefix", context.query.prefix, attributes)}
    <datalist id="ui:sections">${sections.map((path) => renderHtml`<option value="${path}"></option>`)}</datalist>`;
}

/**
 * Returns a notice if the `prefix` query parameter names no section, and otherwise undefined. It links to the same view
 * of the nearest sections, and of the whole wiki.
 */
export async function renderMissingSectionNotice(context: RequestContext): Promise<Html | undefined> {
  const { prefix } = context.query;
  if (!prefix) return undefined;
  try {
    await performFormOperation(context, requireSection, { prefix });
  } catch (error) {
    if (!(error instanceof WikiError && error.code === "not_found")) throw error;
    const renderLink = (section: string | undefined, label: Html | string) =>
      renderHtml`<a href="${formatUrlWithQuery(context, { prefix: section, offset: undefined })}">${label}</a>`;
    const links = (error.details.candidates as string[])
      .map((section, index) => [index > 0 && " or ", renderLink(section, escapeHtmlText(section))]);
    return renderHtml`<p class="notice warning" role="alert"><span class="grow">No such section: “${
      escapeHtmlText(prefix)
    }”. ${links.length > 0 && renderHtml`The nearest is ${links}.`}</span>${
      renderLink(undefined, "Use the whole wiki")
    }</p>`;
  }
}
