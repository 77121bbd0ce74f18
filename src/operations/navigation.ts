import * as z from "zod";
import { deriveTitleFromPath, getBaseName, getPathKey, isWithinPrefix, LIMITS } from "../core/mod.ts";
import { AnchorIndex } from "../links/mod.ts";
import { findPage, findTreeNode, listChildLabels, type TreeLabel } from "../store/mod.ts";
import { getTree } from "./browse.ts";
import { getTreeOffset } from "./browser_reads.ts";
import { createLimitSchema, offsetSchema, pathSchema, prefixSchema } from "./input_schemas.ts";
import { defineCompositeOperation, defineOperation, performOperation } from "./operation.ts";
import type { InferOutput } from "./output_schemas.ts";

// The reads behind the browser's sidebar and its links to search hits.

/** Sorting by label reads a whole level. A larger level is labeled and sorted by name, which the primary key orders. */
const MAX_SORTED_NODES = 3000;

const createNodeSchema = () =>
  z.strictObject({
    path: z.string(),
    label: z.string(),
    children: z.int(),
    index_path: z.string().optional().describe("The index page that represents this section, and is not its child"),
  });

export type NavigationNode = InferOutput<typeof createNodeSchema>;

let labelCollator: Intl.Collator | undefined;

export const getNavigationLevel = defineCompositeOperation({
  name: "navigationLevel",
  role: "read",
  description: "A range of the children of a tree node, sorted by label.",
  input: z.strictObject({
    path: prefixSchema,
    limit: createLimitSchema(LIMITS.treeNodes, LIMITS.treeNodes),
    offset: offsetSchema,
    around: pathSchema.optional().describe("Instead of `offset`, a child that the range must contain"),
  }),
  createOutputSchema: () => z.strictObject({ nodes: z.array(createNodeSchema()), offset: z.int(), total: z.int() }),
  async run(context, { path, limit, offset, around }) {
    const getOffset = (index: number) => !around ? offset : index < limit * 7 / 8 ? 0 : index - Math.floor(limit / 2);
    const { nodes, is_too_large } = await performOperation(listNavigationNodes, context, { path });
    if (is_too_large) {
      const start = getOffset(around ? (await performOperation(getTreeOffset, context, { path: around })).offset : 0);
      const tree = await performOperation(getTree, context, { path, limit, offset: start });
      const namedNodes = tree.nodes.map(({ path, name, children }) => ({ path, label: name, children }));
      return { nodes: namedNodes, offset: start, total: tree.node.children };
    }
    const { compare } = labelCollator ??= new Intl.Collator("en", { numeric: true });
    const sortedNodes = disambiguateLabels(nodes).sort((a, b) => compare(a.label, b.label));
    const start = getOffset(around ? sortedNodes.findIndex((node) => isWithinPrefix(around, node.path)) : 0);
    return { nodes: sortedNodes.slice(start, start + limit), offset: start, total: nodes.length };
  },
});

export const listNavigationNodes = defineOperation({
  name: "navigationNodes",
  role: "read",
  description: "All children of a tree node with their labels, unless there are too many to sort.",
  input: z.strictObject({ path: prefixSchema }),
  createOutputSchema: () => z.strictObject({ nodes: z.array(createNodeSchema()), is_too_large: z.boolean() }),
  run: (context, { path = "" }) =>
    context.db.runInSnapshot(() => {
      const parent = findTreeNode(context, path);
      if (!parent || parent.children > MAX_SORTED_NODES) return { nodes: [], is_too_large: Boolean(parent) };
      const children = listChildLabels(context, path);
      const indexPage = path ? children.find((child) => isSectionIndex(parent, child)) : undefined;
      const nodes = children.filter((child) => child !== indexPage).map((child) => {
        const index = child.title === null
          ? listChildLabels(context, child.path, ["_index", "index", "readme"])
            .find((grandchild) => isSectionIndex(child, grandchild))
          : undefined;
        const title = index && !hasDefaultTitle(index) ? index.title : child.title;
        const label = title ?? deriveTitleFromPath(child.path);
        return { path: child.path, label, children: child.children - (index ? 1 : 0), index_path: index?.path };
      });
      return { nodes, is_too_large: false };
    }),
});

export const getHeadingId = defineOperation({
  name: "headingId",
  role: "read",
  description: "The HTML id of the last heading on or before a line, which is unique even if its text is repeated.",
  input: z.strictObject({ path: pathSchema, line: z.int().min(1).default(1) }),
  createOutputSchema: () => z.strictObject({ id: z.string().optional() }),
  async run(context, { path, line }) {
    const { ForwardIndexCache } = await import("../search/query/mod.ts");
    const anchorIndex = new AnchorIndex(context, (await import("../markdown/mod.ts")).resolveAnchor);
    return context.db.runInSnapshot(() => {
      const page = findPage(context, path);
      const headings = anchorIndex.listAnchors(path).filter(({ kind }) => kind === "heading");
      const index = page && new ForwardIndexCache(context.db).getEntry(page.id)?.terms.findHeadingIndex(line);
      return { id: headings[index ?? -1]?.id };
    });
  },
});

/**
 * Whether the page `child` represents `section`, which has no page of its own. Hugo's `_index` always does. An `index`
 * or a `readme` does if it is the only child, or if it has the section's title.
 */
function isSectionIndex(section: TreeLabel, child: TreeLabel): boolean {
  if (section.title !== null || child.title === null || child.children > 0) return false;
  const name = getPathKey(getBaseName(child.path));
  return name === "_index" || (name === "index" || name === "readme") &&
      (section.children === 1 || getPathKey(child.title) === getPathKey(deriveTitleFromPath(section.path)));
}

function hasDefaultTitle({ path, title }: TreeLabel): boolean {
  return [getBaseName(path), deriveTitleFromPath(path)].includes(title!);
}

/** Appends the name to each label that several of `nodes` have. */
function disambiguateLabels(nodes: NavigationNode[]): NavigationNode[] {
  const nodesByLabel = Map.groupBy(nodes, ({ label }) => label);
  return nodes.map((node) =>
    nodesByLabel.get(node.label)!.length > 1 ? { ...node, label: `${node.label} (${getBaseName(node.path)})` } : node
  );
}
