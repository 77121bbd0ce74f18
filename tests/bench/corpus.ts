import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { runWiki } from "../support/processes.ts";

/** Reads the Markdown files under `directory`, shuffled deterministically so that topics are interleaved. */
export function readCorpus(directory) {
  const hashName = (name) =>
    [...name].reduce((hash, character) => Math.imul(hash ^ character.charCodeAt(0), 16777619), 0);
  return readdirSync(directory, { recursive: true }).filter((name) => name.endsWith(".md") && !name.startsWith("."))
    .sort((a, b) => hashName(a) - hashName(b))
    .map((name) => ({ name: name.slice(0, -3), text: readFileSync(join(directory, name), "utf8") }));
}

/**
 * Imports `count` pages into `<outputDirectory>/data`, repeating `corpus` under a new section as often as needed.
 * @param createText Derives a page's text from its text in `corpus` and its index.
 */
export async function importCorpusPages(outputDirectory, corpus, count, createText = (text) => text) {
  const pages = Array.from({ length: count }, (_, index) => {
    const { name, text: corpusText } = corpus[index % corpus.length];
    const text = createText(corpusText, index);
    const path = `copy${Math.floor(index / corpus.length)}/${name}`;
    const file = join(outputDirectory, "pages", `${path}.md`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return { path, text };
  });
  const start = performance.now();
  const { code, stderr } = await runWiki([
    "import",
    join(outputDirectory, "pages"),
    "-data",
    join(outputDirectory, "data"),
  ]);
  if (code) throw new Error(stderr);
  return { pages, pagesPerSecond: count / (performance.now() - start) * 1000 };
}

/** Concatenates page bodies from `corpus` until the text has at least `minLength` characters. */
export function createLongText(corpus, minLength) {
  let text = "";
  for (let index = 0; text.length < minLength; index++) {
    text += `${corpus[index % corpus.length].text.replace(/^---[^]*?\n---/, "")}\n`;
  }
  return text;
}
