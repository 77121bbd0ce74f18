import { type CodeOutline, getUnqualifiedName, type OutlineToken } from "../citations/outlines.ts";

/** Overloads with different parameters are the same definition only if they are at least this similar. */
const MIN_OVERLOAD_SIMILARITY = 0.4;
const WORD_PATTERN = /^[\p{L}\p{N}_$"'`]/u;

type TermCounts = Map<string, number>;

/** One definition of a symbol. Each overload is a definition. */
export class Definition {
  readonly name: string;
  /** The tokens that have text in the source, without structure tokens. */
  readonly sourceTokens: OutlineToken[];
  readonly #nameIndex: number;
  #terms?: { words: TermCounts; pairs: TermCounts };
  #parameters?: string;

  constructor(readonly symbol: string, readonly tokens: OutlineToken[]) {
    this.name = getUnqualifiedName(symbol);
    this.sourceTokens = tokens.filter(({ firstLine }) => firstLine);
    const isName = ({ text, firstLine }: OutlineToken, index: number) =>
      text === this.name && firstLine > 0 && !/^[@.]$/.test(this.sourceTokens[index - 1]?.text);
    this.#nameIndex = Math.max(0, this.sourceTokens.findIndex(isName));
  }

  get firstLine(): number {
    return this.sourceTokens[0].firstLine;
  }

  get lastLine(): number {
    return this.sourceTokens.at(-1)!.lastLine;
  }

  get nameLine(): number {
    return this.sourceTokens[this.#nameIndex].firstLine;
  }

  /** The first parenthesized list after the name, or "" if a block starts first. */
  get parameters(): string {
    if (this.#parameters !== undefined) return this.#parameters;
    let depth = 0, parameters = "";
    for (const { text } of this.sourceTokens.slice(this.#nameIndex)) {
      if (text === "(") depth++;
      if (depth) parameters += `${text} `;
      if (depth ? text === ")" && --depth === 0 : text === "{" || text === ";") break;
    }
    return this.#parameters = parameters;
  }

  /** The counts of the words and of the adjacent token pairs, without the definition's own name. */
  get terms(): { words: TermCounts; pairs: TermCounts } {
    if (this.#terms) return this.#terms;
    const texts = this.sourceTokens.map(({ text }) => text === this.name ? "\0" : text);
    return this.#terms = {
      words: countTerms(texts.filter((text) => WORD_PATTERN.test(text))),
      pairs: countTerms(texts.slice(1).map((text, index) => `${texts[index]} ${text}`)),
    };
  }
}

const definitionsByOutline = new WeakMap<CodeOutline, Definition[]>();

export function listDefinitions(outline: CodeOutline): Definition[] {
  return definitionsByOutline.getOrInsertComputed(
    outline,
    () =>
      [...outline.symbols].flatMap(([symbol, spans]) =>
        spans.map((span) => new Definition(symbol, outline.tokens.slice(...span)))
      ).filter(({ sourceTokens }) => sourceTokens.length),
  );
}

export function countTerms(terms: Iterable<string>): TermCounts {
  const counts: TermCounts = new Map();
  for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1);
  return counts;
}

/** Returns a value from 0 to 1: the mean of the Dice coefficients of the words and of the token pairs. */
export function computeSimilarity({ terms: a }: Definition, { terms: b }: Definition): number {
  return (computeDiceCoefficient(a.words, b.words) + computeDiceCoefficient(a.pairs, b.pairs)) / 2;
}

function computeDiceCoefficient(a: TermCounts, b: TermCounts): number {
  let sharedCount = 0, totalCount = 0;
  for (const [term, count] of a) {
    sharedCount += Math.min(count, b.get(term) ?? 0);
    totalCount += count;
  }
  for (const count of b.values()) totalCount += count;
  return totalCount && 2 * sharedCount / totalCount;
}

/**
 * Maps each of `current` to its earlier version in `previous`. All are definitions of one name. Those with equal
 * parameters are paired first, and then the most similar.
 */
export function pairOverloads(current: Definition[], previous: Definition[]): Map<Definition, Definition> {
  if (current.length === 1 && previous.length === 1) return new Map([[current[0], previous[0]]]);
  const pairs = new Map<Definition, Definition>();
  const paired = new Set<Definition>();
  const pairBySimilarity = (currentGroup: Definition[], previousGroup: Definition[], minSimilarity: number) => {
    const candidates = currentGroup.flatMap((after) => previousGroup.map((before) => ({ after, before, score: 1 })));
    if (candidates.length > 1 || minSimilarity) {
      for (const candidate of candidates) candidate.score = computeSimilarity(candidate.after, candidate.before);
    }
    for (const { after, before, score } of candidates.sort((a, b) => b.score - a.score)) {
      if (score < minSimilarity || pairs.has(after) || paired.has(before)) continue;
      pairs.set(after, before);
      paired.add(before);
    }
  };
  const previousByParameters = Map.groupBy(previous, ({ parameters }) => parameters);
  for (const [parameters, group] of Map.groupBy(current, ({ parameters }) => parameters)) {
    pairBySimilarity(group, previousByParameters.get(parameters) ?? [], 0);
  }
  pairBySimilarity(
    current.filter((definition) => !pairs.has(definition)),
    previous.filter((definition) => !paired.has(definition)),
    MIN_OVERLOAD_SIMILARITY,
  );
  return pairs;
}

/** Lists the definitions of each version of a file that have no counterpart of the same name in the other. */
export function listUnpairedDefinitions(
  current: Definition[],
  previous: Definition[],
): { added: Definition[]; removed: Definition[] } {
  const previousBySymbol = Map.groupBy(previous, ({ symbol }) => symbol);
  const paired = new Set(
    [...Map.groupBy(current, ({ symbol }) => symbol)].flatMap(([symbol, group]) =>
      [...pairOverloads(group, previousBySymbol.get(symbol) ?? [])].flat()
    ),
  );
  const isUnpaired = (definition: Definition) => !paired.has(definition);
  return { added: current.filter(isUnpaired), removed: previous.filter(isUnpaired) };
}
