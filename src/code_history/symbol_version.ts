import {
  computeTextHash,
  getCitedTokens,
  getCodeOutline,
  type OutlineToken,
  type SourceFile,
} from "../citations/outlines.ts";
import { areTokensEqual, type CodeVersion, type TreeChange } from "./code_version.ts";
import { Definition, listDefinitions, pairOverloads } from "./definitions.ts";
import {
  createExcerptLocator,
  type Excerpt,
  type ExcerptLocator,
  extractExcerpts,
  hasUnchangedExcerpt,
  listWrappers,
  parseExcerpt,
} from "./excerpt.ts";
import { findMovedDefinition, findReplacingDefinition, rankChangedFiles } from "./moved_definition.ts";

/** How to find a symbol in other versions of its file without parsing all of them. */
interface SymbolExcerpts {
  locator: ExcerptLocator;
  /** The excerpt with the tracked definition. Absent if all the overloads are tracked. */
  tracked?: Excerpt;
}

const hashesByTokens = new WeakMap<OutlineToken[], number>();

/** One definition of a symbol, or all of its overloads together. */
export class SymbolVersion implements CodeVersion {
  readonly #tokens: OutlineToken[];

  /** @param excerpts Absent if the symbol can be found only by parsing the whole file. */
  private constructor(
    readonly file: SourceFile,
    readonly symbol: string,
    private readonly definitions: Definition[],
    private readonly withOverloads: boolean,
    private readonly excerpts: SymbolExcerpts | undefined,
  ) {
    this.#tokens = definitions.length === 1 ? definitions[0].tokens : definitions.flatMap(({ tokens }) => tokens);
  }

  /** Tracks `definition`, which is from the outline of all of `file`, or with `withOverloads` its whole symbol. */
  static async create(file: SourceFile, definition: Definition, withOverloads: boolean): Promise<SymbolVersion> {
    const definitions = withOverloads ? await listOverloads(file, definition.symbol) : [definition];
    const excerpts = await findVerifiedExcerpts(file, definitions, withOverloads);
    return new SymbolVersion(file, definition.symbol, definitions, withOverloads, excerpts);
  }

  get key(): string {
    const getHash = () => computeTextHash(this.#tokens.map(({ text }) => text).join("\0"));
    return `${this.symbol} ${this.withOverloads ? "*" : hashesByTokens.getOrInsertComputed(this.#tokens, getHash)}`;
  }

  listTokens(): Promise<OutlineToken[]> {
    return Promise.resolve(this.#tokens);
  }

  async hasSameCode(previous: CodeVersion): Promise<boolean> {
    const tokens = await previous.listTokens();
    return tokens === this.#tokens || areTokensEqual(tokens, this.#tokens);
  }

  async findInFile(previousFile: SourceFile): Promise<CodeVersion | undefined> {
    const previous = await this.#findInExcerpts(previousFile) ?? await this.#findInWholeFile(previousFile);
    if (!previous || this.withOverloads) return previous;
    const current = { file: this.file, definition: this.definitions[0] };
    const replacing = await findReplacingDefinition(current, {
      file: previousFile,
      definition: previous.definitions[0],
    });
    return replacing ? SymbolVersion.create(previousFile, replacing, false) : previous;
  }

  async findOrigin(change: TreeChange, previousFile: SourceFile | undefined): Promise<CodeVersion | undefined> {
    // Most often the whole file was moved, which needs no parser to verify.
    const [likelyFile] = previousFile ? [] : await rankChangedFiles(change, this.file.path);
    if (likelyFile && !likelyFile.newBlobId) {
      const moved = await change.readVersions(likelyFile).then(
        ([before]) => this.#findInExcerpts(before),
        () => undefined,
      );
      if (moved && await this.hasSameCode(moved)) return moved;
    }
    const definition = this.definitions.reduce((a, b) => b.tokens.length > a.tokens.length ? b : a);
    const origin = await findMovedDefinition({ file: this.file, definition }, previousFile, change);
    return origin && SymbolVersion.create(origin.file, origin.definition, this.withOverloads);
  }

  /** Returns undefined if the excerpts are not conclusive. */
  async #findInExcerpts(file: SourceFile): Promise<SymbolVersion | undefined> {
    if (!this.excerpts) return undefined;
    const { locator, tracked } = this.excerpts;
    const createVersion = (definitions: Definition[], excerpt?: Excerpt) =>
      new SymbolVersion(file, this.symbol, definitions, this.withOverloads, { locator, tracked: excerpt });
    if (tracked && hasUnchangedExcerpt(this.file, file, locator, tracked)) {
      return createVersion(this.definitions, tracked);
    }
    const [currentExcerpts, all] = [extractExcerpts(this.file, locator), extractExcerpts(file, locator)];
    if (!tracked) {
      const isUnchanged = all.length === currentExcerpts.length &&
        all.every(({ text }, index) => text === currentExcerpts[index].text);
      if (isUnchanged) return createVersion(this.definitions);
      const definitions = await parseExcerpts(file, locator, all);
      return definitions.length === this.definitions.length ? createVersion(definitions) : undefined;
    }
    const unchanged = all.find(({ text }) => text === tracked.text);
    if (unchanged) return createVersion(this.definitions, unchanged);

    // Of many overloads, those that start with the same line are usually enough.
    const hasSameHeader = ({ header }: Excerpt) => header === tracked.header;
    for (const isSelected of all.length > 1 ? [hasSameHeader, () => true] : [() => true]) {
      const [current, previous] = [currentExcerpts.filter(isSelected), all.filter(isSelected)];
      const counterpart = this.#findCounterpart(
        await parseExcerpts(file, locator, current),
        await parseExcerpts(file, locator, previous),
      );
      // An overload that is indented differently has no excerpt, and may be the real counterpart.
      const isConclusive = counterpart?.parameters === this.definitions[0].parameters ||
        isSelected !== hasSameHeader && previous.length >= current.length;
      if (!counterpart || !isConclusive) continue;
      for (const excerpt of previous) {
        const definitions = await parseExcerpt(file, locator, excerpt);
        if (definitions?.some(({ tokens }) => areTokensEqual(tokens, counterpart.tokens))) {
          return createVersion([counterpart], excerpt);
        }
      }
    }
  }

  async #findInWholeFile(previousFile: SourceFile): Promise<SymbolVersion | undefined> {
    if (!previousFile.text.includes(this.definitions[0].name.match(/[\w$]+/)?.[0] ?? "")) return undefined;
    const previous = await listOverloads(previousFile, this.symbol);
    const counterpart = this.withOverloads || !previous.length
      ? previous.at(0)
      // After a change of layout alone, the other overloads are irrelevant, so `this.file` need not be parsed.
      : previous.find(({ tokens }) => areTokensEqual(tokens, this.#tokens)) ??
        this.#findCounterpart(await listOverloads(this.file, this.symbol), previous);
    if (counterpart) return SymbolVersion.create(previousFile, counterpart, this.withOverloads);
    return previous.length ? undefined : this.#findInUnparsedCode(previousFile);
  }

  /** Finds the symbol by its layout in a version whose syntax errors, such as conflict markers, hide it. */
  async #findInUnparsedCode(file: SourceFile): Promise<SymbolVersion | undefined> {
    const outline = await getCodeOutline(file);
    if (!this.excerpts?.tracked || !outline.hasErrors) return undefined;
    const locator = { ...this.excerpts.locator, enclosingHeaders: undefined };
    const sameNameDefinitions = listDefinitions(outline).filter(({ name }) => name === locator.name);
    const hidden = extractExcerpts(file, locator).filter(({ lines }) =>
      !sameNameDefinitions.some(({ nameLine }) => lines[0] <= nameLine && nameLine <= lines[1])
    );
    const [sameHeader] = hidden.filter(({ header }) => header === this.excerpts!.tracked!.header);
    const tracked = sameHeader ?? (hidden.length === 1 ? hidden[0] : undefined);
    if (!tracked) return undefined;
    const tokens = sameHeader && getCitedTokens(outline, { path: file.path, lines: tracked.lines });
    const definition = tracked.text === this.excerpts.tracked.text
      ? this.definitions[0]
      : (await parseExcerpt(file, locator, tracked))?.[0] ?? (tokens && new Definition(this.symbol, tokens));
    return definition && new SymbolVersion(file, this.symbol, [definition], false, { locator, tracked });
  }

  #findCounterpart(current: Definition[], previous: Definition[]): Definition | undefined {
    const tracked = current.find(({ tokens }) => areTokensEqual(tokens, this.#tokens)) ?? this.definitions[0];
    return pairOverloads(current.includes(tracked) ? current : [tracked], previous).get(tracked);
  }
}

async function listOverloads(file: SourceFile, symbol: string): Promise<Definition[]> {
  return listDefinitions(await getCodeOutline(file)).filter((definition) => definition.symbol === symbol);
}

/**
 * Returns the excerpts of `definitions` if they contain all of their lines, which shows that the file's layout suits
 * the extraction. The locator has a wrapper only if parsing with it gives the same tokens as parsing the whole file.
 */
async function findVerifiedExcerpts(
  file: SourceFile,
  definitions: Definition[],
  withOverloads: boolean,
): Promise<SymbolExcerpts | undefined> {
  const locator = createExcerptLocator(file, definitions[0]);
  const all = extractExcerpts(file, locator);
  const containing = definitions.map(({ firstLine, lastLine }) =>
    all.find(({ lines }) => lines[0] <= firstLine && lastLine <= lines[1])
  );
  if (!containing.every((excerpt) => excerpt !== undefined)) return undefined;
  const tracked = withOverloads ? undefined : containing[0];
  for (const wrapper of listWrappers(file, locator)) {
    const parsed = await parseExcerpts(file, { ...locator, wrapper }, tracked ? [tracked] : all);
    const isFaithful = parsed.length === definitions.length &&
      parsed.every(({ tokens }, index) => areTokensEqual(tokens, definitions[index].tokens));
    if (isFaithful) return { locator: { ...locator, wrapper }, tracked };
  }
  return { locator, tracked };
}

/** Returns no definitions if any of `excerpts` has a syntax error. */
async function parseExcerpts(file: SourceFile, locator: ExcerptLocator, excerpts: Excerpt[]): Promise<Definition[]> {
  const results = await Array.fromAsync(excerpts, (excerpt) => parseExcerpt(file, locator, excerpt));
  return results.every((definitions) => definitions !== undefined) ? results.flat() : [];
}
