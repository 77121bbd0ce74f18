import temml from "temml";
import { escapeAttribute, escapeHtmlAndInvisibleCharacters, renderMarker } from "./escape_html.ts";

const MAX_FORMULA_CHARS = 10_000;
const MAX_MACRO_EXPANSIONS = 1000;
/** The token budget of all formulas of a page: a constant, plus a multiple of their length, up to a maximum. */
const BASE_TOKENS = 50_000;
const TOKENS_PER_CHAR = 10;
const MAX_PAGE_TOKENS = 2_000_000;
const SOURCE_FRACTION = 0.05;
/** The maximum size of a rule or a space, in em and in pt. */
const MAX_SIZE: [number, number] = [20, 200];

/** The attributes that are kept in Temml's output. `\label` would otherwise set an `id`, and `\ref` an `href`. */
const ALLOWED_ATTRIBUTES = new Set(
  ("accent accentunder class columnalign depth display displaystyle fence form height largeop linebreak linethickness " +
    "lspace mathbackground mathcolor mathsize mathvariant maxsize minsize movablelimits notation rowspacing rspace " +
    "scriptlevel separator stretchy symmetric voffset width").split(" "),
);
const START_TAG = /<([a-z]+)( [^<>]*)>/g;
const ATTRIBUTE = / ([\w:-]+)=(?:"([^"]*)"|'[^']*')/g;
const COLOR_DECLARATION = /(?:^|;)color:(#?\w+);/;
/** Matches TeX that can keep text out of the rendered formula, or give it the color of the background. */
const HIDING_SYNTAX =
  /(?<!\\)%|\\(?:[a-z]*(?:phantom|colorbox|def|command|lap|color(?!\{(?:red|green|blue)\}))|label|toggle|mathchoice)\b/i;

/** MathJax, which GitHub and Obsidian use, accepts both commands whether or not the name is defined. */
const COMMAND_DEFINITION = /\\(?:re)?newcommand\s*\{(\\[a-z]+)\}/gi;

/** A literal environment name. `alignat` allocates as many columns as its argument says, so that has two digits. */
const ENVIRONMENT_START = /^ ?\{(?:align(?:ed)?at\*?\} ?\{\d\d?\}|(?!align(?:ed)?at)[a-z]+\*?\})/i;
const ENVIRONMENT_START_TOKENS = 20;
const ROW_SEPARATORS = new Set(["\\\\", "\\cr", "\\newline"]);

const PREDEFINED_MACROS = {
  // Temml resolves references with a script in the browser. These macros display the label instead.
  "\\ref": "\\text{#1}",
  "\\eqref": "\\text{(#1)}",
  "\\begin": checkEnvironmentStart,
  // Temml does not look up the tokens that these commands copy, so they would not be counted.
  "\\let": rejectTokenCopy,
  "\\futurelet": rejectTokenCopy,
};

interface TexToken {
  text: string;
}

/** The argument that Temml passes to a macro that is a function. */
interface MacroContext {
  /** The tokens that have been read or generated, but not yet parsed. */
  stack: TexToken[];
  popToken(): TexToken;
}

/** A macro that a formula defines, as Temml stores it. */
interface MacroDefinition {
  tokens: TexToken[];
  numArgs: number;
}

/** Converts the TeX formulas of one page to MathML. A macro also applies to the later formulas, as in Obsidian. */
export class MathRenderer {
  #remainingTokens = BASE_TOKENS;
  #remainingPageTokens = MAX_PAGE_TOKENS;
  #formulaLength = 0;
  #cellCount = 0;
  #maxCellCount = 0;

  /**
   * Temml looks up each token in this table, which therefore counts the work. `maxExpand` alone is insufficient, as
   * each expansion can multiply the length of its arguments.
   */
  readonly #macros = new Proxy<Record<string, unknown>>(
    { ...PREDEFINED_MACROS },
    {
      getOwnPropertyDescriptor: (macros, name) => {
        this.#countToken(name as string);
        return Reflect.getOwnPropertyDescriptor(macros, name);
      },
      get: (macros, name: string) => {
        const definition = macros[name];
        if (!isMacroDefinition(definition) || !definition.numArgs) return definition;
        return ({ stack }: MacroContext) => this.#checkExpansion(definition, stack.length);
      },
      // Temml deletes the macros of a formula at its end. Names with `@` are its internal state.
      deleteProperty: (macros, name: string) => !name.includes("@") || delete macros[name],
    },
  );

  /** Renders `tex` as MathML. An invalid or too costly formula is displayed as its source, with the cause. */
  renderFormula(tex: string, isDisplay: boolean): string {
    const source = tex.trim();
    try {
      const mathml = filterAttributes(this.#convertToMathml(source, isDisplay));
      const marker = HIDING_SYNTAX.test(source) ? renderMarker("TeX", escapeHtmlAndInvisibleCharacters(source)) : "";
      const attributes = isDisplay ? 'class="math display" tabindex="0"' : 'class="math"';
      return `<span ${attributes} title="${escapeAttribute(source)}">${mathml}</span>${marker}`;
    } catch (error) {
      // Temml throws its `ParseError` for most invalid input, and a `TypeError` for some.
      const cause = String((error as Error).message).trim().split(/ at (?:position|end of input)|\n/, 1)[0];
      return `<code class="math-error${isDisplay ? " display" : ""}" title="${escapeAttribute(cause)}">${
        escapeHtmlAndInvisibleCharacters(source)
      }</code>`;
    }
  }

  #convertToMathml(source: string, displayMode: boolean): string {
    if (source.length > MAX_FORMULA_CHARS) throw new RangeError(`The formula has over ${MAX_FORMULA_CHARS} characters`);
    if (escapeHtmlAndInvisibleCharacters(source).includes("<")) {
      throw new RangeError("The formula contains invisible characters");
    }
    this.#formulaLength = source.length;
    this.#cellCount = this.#maxCellCount = 0;
    this.#remainingTokens = Math.min(this.#remainingTokens, BASE_TOKENS) + TOKENS_PER_CHAR * source.length;
    return temml.renderToString(source.replace(COMMAND_DEFINITION, "\\def$1{}\\renewcommand{$1}"), {
      displayMode,
      wrap: displayMode ? "none" : "tex",
      macros: this.#macros,
      maxExpand: MAX_MACRO_EXPANSIONS,
      maxSize: MAX_SIZE,
      throwOnError: true,
      trust: false,
    });
  }

  /**
   * Charges the expansion of `definition` before it runs. Its arguments consist of pending tokens and of unread source,
   * which is charged at a fraction because an argument is usually a small part of it.
   */
  #checkExpansion(definition: MacroDefinition, pendingTokenCount: number): MacroDefinition {
    const parameterCount = definition.tokens.filter(({ text }) => text === "#").length;
    this.#consumeTokens(
      definition.tokens.length + parameterCount * (pendingTokenCount + this.#formulaLength * SOURCE_FRACTION),
    );
    return definition;
  }

  /** Charges the token `name`. Temml pads the rows of an array, so each row is charged as the widest one so far. */
  #countToken(name: string): void {
    if (name === "&") this.#maxCellCount = Math.max(this.#maxCellCount, ++this.#cellCount);
    const endsRow = ROW_SEPARATORS.has(name);
    if (endsRow) this.#cellCount = 0;
    this.#consumeTokens(endsRow ? 1 + this.#maxCellCount : 1);
  }

  #consumeTokens(tokenCount: number): void {
    if (tokenCount > Math.min(this.#remainingTokens, this.#remainingPageTokens)) {
      throw new RangeError("The formula expands to too many tokens");
    }
    this.#remainingTokens -= tokenCount;
    this.#remainingPageTokens -= tokenCount;
  }
}

/** Throws unless the next tokens match `ENVIRONMENT_START`. It returns no expansion, so Temml parses `\begin` itself. */
function checkEnvironmentStart(context: MacroContext): void {
  const tokens = Array.from({ length: ENVIRONMENT_START_TOKENS }, () => context.popToken());
  context.stack.push(...tokens.toReversed());
  if (!ENVIRONMENT_START.test(tokens.map(({ text }) => text).join(""))) throw new RangeError("Unsupported environment");
}

function rejectTokenCopy(): never {
  throw new RangeError("\\let and \\futurelet are not supported; use \\newcommand");
}

function isMacroDefinition(value: unknown): value is MacroDefinition {
  return typeof value === "object" && value !== null && "tokens" in value;
}

/**
 * Keeps only `ALLOWED_ATTRIBUTES` in `mathml`. The Content-Security-Policy blocks `style` attributes, so each becomes
 * `data-style`, and math.css applies the declarations that it knows.
 */
function filterAttributes(mathml: string): string {
  return mathml.replace(START_TAG, (_, element: string, attributes: string) => {
    let html = `<${element}`;
    for (const [attribute, name, value] of attributes.matchAll(ATTRIBUTE)) {
      if (value === undefined) continue;
      if (ALLOWED_ATTRIBUTES.has(name)) html += attribute;
      if (name !== "style") continue;
      const color = COLOR_DECLARATION.exec(value)?.[1];
      html += ` data-style="${value}"${color ? ` mathcolor="${color}"` : ""}`;
    }
    return html + (attributes.endsWith("/") ? "/>" : ">");
  });
}
