import mermaid from "mermaid";
import { createElement } from "./dom.ts";
import { addThemeListener, isDarkTheme } from "./theme.ts";

/** A diagram scrolls instead of shrinking below this scale, where its text becomes illegible. */
const MIN_DIAGRAM_SCALE = 0.5;

/** Replaces the Mermaid block `code` with an image, and moves the source into a collapsed element below it. */
export async function renderDiagram(code: HTMLElement): Promise<void> {
  const block = code.closest(".code")!;
  // An SVG in an `<img>` element cannot run scripts or load resources.
  const image = createElement("img", { alt: "A diagram, whose source follows" });
  const updateImage = async () => {
    Object.assign(image, await renderSvgImage(code.textContent!));
    image.style.minWidth = `${Number(image.getAttribute("width")) * MIN_DIAGRAM_SCALE}px`;
  };
  try {
    await updateImage();
  } catch (error) {
    const textContent = `This diagram cannot be rendered: ${(error as Error).message}`;
    return block.before(createElement("p", { className: "notice warning", textContent }));
  }
  const source = createElement(
    "details",
    { className: "fold" },
    createElement("summary", { textContent: "Diagram source" }),
  );
  const scrollContainer = createElement("div", { className: "scroll", tabIndex: 0 }, image);
  block.replaceWith(createElement("div", { className: "diagram" }, scrollContainer, source));
  source.append(block);
  addThemeListener(() => image.isConnected && updateImage());
}

async function renderSvgImage(source: string): Promise<{ src: string; width: number }> {
  mermaid.initialize({
    securityLevel: "strict",
    theme: isDarkTheme() ? "dark" : "neutral",
    suppressErrorRendering: true,
  });
  const { svg } = await mermaid.render("diagram", source);
  const width = Number(/viewBox="\S+ \S+ ([\d.]+)/.exec(svg)?.[1]);
  return { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, width };
}
