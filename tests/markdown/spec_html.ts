import { unescape } from "node:querystring";
import { parseFragment } from "parse5";
import { getAttribute, renderWithPlainSlots } from "./link_agreement.ts";

const COMPARED_ATTRIBUTES = ["href", "src", "alt", "title", "start", "checked"];
const DEFINITION_MARKER =
  /<span class="marker"[^>]*><label[^>]*><input[^>]*><\/label><span class="raw"[^>]*>\[[^<]*\]:[^<]*<\/span><\/span>/g;
const BLOCK_TAG = /\s*(<\/?(?:p|li|ul|ol|blockquote|h\d|hr|br|pre|table|thead|tbody|tr|td|th)\b[^>]*>)\s*/g;

/** Serializes `node` without the renderer's wrappers, permalinks and presentational attributes. */
function serializeNode(node, isInPre = false): string {
  if (node.nodeName === "#text") {
    return isInPre ? JSON.stringify(node.value) : node.value.replaceAll("<", "&lt;").replace(/[ \t\n]+/g, " ");
  }
  if (node.nodeName === "#comment") return "<!---->";
  const className = getAttribute(node, "class") ?? "";
  if (className === "anchor" || className === "code-info") return "";
  const content = (node.childNodes ?? []).map((child) => serializeNode(child, isInPre || node.tagName === "pre")).join(
    "",
  );
  if (!node.tagName || className === "code" || className === "scroll") return content;
  const attributes = COMPARED_ATTRIBUTES.filter((name) => getAttribute(node, name) !== undefined)
    .map((name) => ` ${name}="${unescape(getAttribute(node, name)!)}"`);
  const alignment = getAttribute(node, "align") ?? /^(?:left|center|right)$/.exec(className)?.[0];
  return `<${node.tagName}${attributes.join("")}${alignment ? ` ${alignment}` : ""}>${content}</${node.tagName}>`;
}

function normalizeHtml(html: string): string {
  return serializeNode(parseFragment(html)).replace(BLOCK_TAG, "$1").trim();
}

/**
 * Returns the normalized HTML of a spec example as rendered, and as the spec has it. `actual` omits the markers of
 * unused link definitions, for which the spec has no output.
 */
export async function compareWithSpec(example: { markdown: string; html: string }) {
  const [markdown, html] = [example.markdown, example.html].map((text) => text.replaceAll("→", "\t"));
  // The blank line keeps a leading rule from starting front matter.
  const rendered = await renderWithPlainSlots(`\n${markdown}`);
  const withoutDefinitions = rendered.replace(DEFINITION_MARKER, "").replace(/<p class="markers">\s*<\/p>/g, "");
  return {
    actual: normalizeHtml(withoutDefinitions),
    expected: normalizeHtml(html.replaceAll("\n</code></pre>", "</code></pre>")),
    hasDefinitionMarker: withoutDefinitions !== rendered,
  };
}
