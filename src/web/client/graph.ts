// @ts-types="@types/d3-drag"
import { drag } from "d3-drag";
// @ts-types="@types/d3-force"
import {
  forceCollide,
  forceLink,
  forceManyBody,
  forceSimulation,
  forceX,
  forceY,
  type SimulationNodeDatum,
} from "d3-force";
// @ts-types="@types/d3-selection"
import { select } from "d3-selection";
// @ts-types="@types/d3-zoom"
import { zoom, zoomIdentity, type ZoomTransform } from "d3-zoom";
import { findAllElements } from "./dom.ts";

interface PageNode extends SimulationNodeDatum {
  href: string;
  title: string;
  neighbors: Set<PageNode>;
}

const INITIAL_TICK_COUNT = 200;
/** The minimum distance between nodes is twice this, in scene units, so hit areas of this radius do not overlap. */
const COLLISION_RADIUS = 24;
const HIT_RADIUS_PX = 22;
const MIN_NODE_SCALE = 0.6;
const MAX_LABEL_CHARS = 32;
/** Approximate label metrics, used for overlap detection. */
const LABEL_SIZE_PX = { charWidth: 6.6, height: 16 };

/** Renders the pages in `[data-graph-pages]` as a force-directed graph in `container`, with pan, zoom and drag. */
export function renderLinkGraph(container: HTMLElement): void {
  const { pages, links } = readGraphFromDom();
  const centerNode = container.hasAttribute("data-centred") ? pages[0] : undefined;
  // The centering force is higher for nodes with at most one link. Otherwise repulsion moves them to the periphery,
  // which reduces the scale that fits the graph.
  const createCenteringStrength = (aspectRatio: number) => ({ neighbors }: PageNode) =>
    (neighbors.size > 1 ? 0.05 : 0.12) * Math.max(1, aspectRatio);
  const simulation = forceSimulation(pages)
    .force("link", forceLink(links).distance(70))
    .force("charge", forceManyBody().strength(-420))
    .force("collide", forceCollide(COLLISION_RADIUS))
    .force("x", forceX<PageNode>().strength(createCenteringStrength(container.clientHeight / container.clientWidth)))
    .force("y", forceY<PageNode>().strength(createCenteringStrength(container.clientWidth / container.clientHeight)))
    .stop().tick(INITIAL_TICK_COUNT);

  const svg = select(container).append("svg").attr("role", "group").attr("aria-label", "Pages and their links");
  const scene = svg.append("g");
  const lines = scene.selectAll("line").data(links).join("line");
  const nodes = scene.selectAll<SVGAElement, PageNode>("a").data(pages).join<SVGAElement>("a")
    .attr("href", ({ href }) => href).attr("aria-label", ({ title }) => title)
    .classed("centre", (page) => page === centerNode);
  const hitAreas = nodes.append("circle").classed("hit-area", true);
  const circles = nodes.append("circle");
  // The labels are separate links, so that they are painted above every node. Keyboards and screen readers use the nodes.
  const labels = scene.selectAll(null).data(pages).enter().append("a")
    .attr("href", ({ href }) => href).attr("aria-hidden", true).attr("tabindex", -1)
    .append("text").attr("dy", "1.1em").text(formatLabel);

  let zoomTransform = zoomIdentity;
  function updatePositions(): void {
    lines.attr("x1", ({ source }) => source.x!).attr("y1", ({ source }) => source.y!)
      .attr("x2", ({ target }) => target.x!).attr("y2", ({ target }) => target.y!);
    nodes.attr("transform", formatTranslation);
    labels.attr("transform", formatTranslation);
  }
  function highlightNode(page?: PageNode): void {
    const isAdjacent = (other: PageNode) => other === page || Boolean(page?.neighbors.has(other));
    scene.classed("pointing", Boolean(page));
    lines.classed("near", ({ source, target }) => source === page || target === page);
    const labeledNodes = selectLabeledNodes(
      page ? [page, ...page.neighbors] : [...centerNode ? [centerNode] : [], ...sortByDegree(pages)],
      zoomTransform,
    );
    nodes.classed("near", isAdjacent);
    labels.classed("crowded", (other) => !labeledNodes.has(other));
  }

  simulation.on("tick", updatePositions).on("end", () => highlightNode());
  // A touch does not highlight, since that could put another label under the finger before the click.
  nodes.on("pointerenter", ({ pointerType }, page) => pointerType !== "touch" && highlightNode(page))
    .on("focus", ({ target }, page) => (target as Element).matches(":focus-visible") && highlightNode(page))
    .on("pointerleave blur", () => highlightNode());
  nodes.call(
    drag<SVGAElement, PageNode>().clickDistance(4)
      .on("drag", ({ x, y }, page) => {
        Object.assign(page, { fx: x, fy: y });
        simulation.alpha(0.1).restart();
      }),
  );
  const zoomBehavior = zoom<SVGSVGElement, unknown>().scaleExtent([0.05, 6]).on("zoom", ({ transform }) => {
    zoomTransform = transform;
    scene.attr("transform", transform).style("--zoom", zoomTransform.k);
    circles.attr("r", (page) => computeRadius(page, zoomTransform));
    hitAreas.attr("r", Math.min(HIT_RADIUS_PX / zoomTransform.k, COLLISION_RADIUS));
    labels.attr("y", (page) => computeRadius(page, zoomTransform));
    highlightNode();
  });
  updatePositions();
  svg.call(zoomBehavior).call(zoomBehavior.transform, computeFitTransform(pages, container));
}

function readGraphFromDom(): { pages: PageNode[]; links: { source: PageNode; target: PageNode }[] } {
  const items = findAllElements<HTMLAnchorElement>("[data-graph-pages] a");
  const pages = items.map((item): PageNode => ({ href: item.href, title: item.textContent!, neighbors: new Set() }));
  const links = pages.flatMap((source, sourceIndex) =>
    (items[sourceIndex].dataset.links!.match(/\d+/g) ?? []).flatMap((targetIndex) => {
      const target = pages[Number(targetIndex)];
      if (source.neighbors.has(target)) return [];
      source.neighbors.add(target);
      target.neighbors.add(source);
      return { source, target };
    })
  );
  return { pages, links };
}

/** Greedily selects, in the order of `pages`, the nodes whose labels do not overlap a selected label. */
function selectLabeledNodes(pages: PageNode[], zoomTransform: ZoomTransform): Set<PageNode> {
  const { k } = zoomTransform;
  const selected: PageNode[] = [];
  const isOverlapping = (a: PageNode, b: PageNode) =>
    Math.abs(a.y! + computeRadius(a, zoomTransform) - b.y! - computeRadius(b, zoomTransform)) * k <
      LABEL_SIZE_PX.height &&
    Math.abs(a.x! - b.x!) * k < (formatLabel(a).length + formatLabel(b).length) * LABEL_SIZE_PX.charWidth / 2 + 8;
  for (const page of pages) if (!selected.some((other) => isOverlapping(page, other))) selected.push(page);
  return new Set(selected);
}

function computeFitTransform(
  pages: PageNode[],
  { clientWidth: width, clientHeight: height }: HTMLElement,
): ZoomTransform {
  const [xs, ys] = [pages.map(({ x }) => x!), pages.map(({ y }) => y!)];
  const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
  const scale = Math.min(1.8, 0.8 * width / (right - left), (height - 70) / (bottom - top));
  return zoomIdentity.translate(width / 2, height / 2).scale(scale).translate(-(left + right) / 2, -(top + bottom) / 2);
}

function sortByDegree(pages: PageNode[]): PageNode[] {
  return pages.toSorted((a, b) => b.neighbors.size - a.neighbors.size);
}

function formatTranslation({ x, y }: PageNode): string {
  return `translate(${x} ${y})`;
}

/** Returns the node's radius. Its on-screen scale is at least `MIN_NODE_SCALE`, so that it remains clickable. */
function computeRadius({ neighbors }: PageNode, { k }: ZoomTransform): number {
  return (4 + Math.sqrt(neighbors.size)) * Math.max(1, MIN_NODE_SCALE / k);
}

function formatLabel({ title }: PageNode): string {
  return title.length > MAX_LABEL_CHARS ? `${title.slice(0, MAX_LABEL_CHARS - 1)}…` : title;
}
