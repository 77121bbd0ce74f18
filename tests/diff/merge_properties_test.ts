import assert from "node:assert/strict";
import * as fc from "fast-check";
import { load } from "js-yaml";
import { Lexer } from "marked";
import { mergeTexts } from "../../src/diff/mod.ts";

const PROPERTY_RUN_OPTIONS = {
  seed: Number(Deno.env.get("FUZZ_SEED") ?? 7),
  numRuns: 400 * Number(Deno.env.get("FUZZ_TIMES") ?? 1),
};
/** Each content line has a unique identifier: `b` for the base, `c` and `m` for the writers, and a number. */
const LINE_ID = /\b[bcm]\d+\b/g;

const LINE_FORMATS = {
  paragraph: (id) => `text ${id}`,
  list: (id) => `- item ${id}`,
  nested: (id) => `  - item ${id}`,
  quote: (id) => `> quote ${id}`,
  table: (id) => `| ${id} | cell |`,
  fence: (id) => `call(${id})`,
  labelled: (id) => `* item ${id}`,
  indented: (id) => `  key: ${id}`,
  comment: (id) => `text ${id}`,
  details: (id) => `text ${id}`,
};
const blockKind = fc.constantFrom(...Object.keys(LINE_FORMATS));
const arbitraryIndex = fc.nat(11);
const pageSpec = fc.record({
  hasFrontMatter: fc.boolean(),
  sections: fc.array(fc.tuple(fc.constantFrom(2, 2, 3), fc.array(blockKind, { maxLength: 3 })), {
    minLength: 2,
    maxLength: 4,
  }),
  lineEnding: fc.constantFrom("\n", "\n", "\r\n"),
  hasFinalNewline: fc.boolean(),
});

function createIdGenerator(prefix) {
  let count = 0;
  return () => `${prefix}${count++}`;
}

function createBlock(kind, generateId) {
  const lines = [generateId(), generateId()].map(LINE_FORMATS[kind]);
  const id = generateId();
  const header = {
    nested: [`- item ${id}`],
    table: [`| ${id} | value |`, "|---|---|"],
    fence: ["```js"],
    labelled: [`Label ${id}:`],
    indented: ["```yaml", `${id}:`],
    comment: ["<!--"],
    details: ["<details>"],
  };
  const footer = { fence: ["```"], indented: ["```"], comment: ["-->"], details: ["</details>"] };
  return { kind, header: header[kind] ?? [], lines, footer: footer[kind] ?? [] };
}

function createPage(spec) {
  const generateId = createIdGenerator("b");
  return {
    ...spec,
    keys: spec.hasFrontMatter ? { title: "page", tags: ["first"] } : {},
    sections: spec.sections.map(([level, kinds]) => ({
      level,
      id: generateId(),
      blocks: kinds.map((kind) => createBlock(kind, generateId)),
    })),
  };
}

function formatPage({ keys, sections, lineEnding, hasFinalNewline }) {
  const yaml = Object.entries(keys)
    .flatMap(([key, value]) =>
      Array.isArray(value) ? [`${key}:`, ...value.map((item) => `  - ${item}`)] : `${key}: ${value}`
    );
  const blocks = sections.flatMap(({ level, id, suffix = "", blocks }) => [
    `${"#".repeat(level)} ${id}${suffix}`,
    ...blocks.map(({ header, lines, footer }) => [...header, ...lines, ...footer].join("\n")),
  ]);
  const text = (yaml.length ? `---\n${yaml.join("\n")}\n---\n` : "") + blocks.join("\n\n") +
    (hasFinalNewline ? "\n" : "");
  return text.replaceAll("\n", lineEnding);
}

/** Edits that change the content of one section only. */
const LOCAL_EDITS = {
  addLine: ({ block, position, nextId: generateId }) =>
    block?.lines.splice(position % 3, 0, LINE_FORMATS[block.kind](generateId())),
  editLine: ({ block, position, nextId: generateId }) =>
    block?.lines.splice(position % 2, 1, LINE_FORMATS[block.kind](generateId())),
  deleteLine: ({ block }) => block?.lines.length > 1 && block.lines.pop(),
  addBlock: ({ section, position, kind, nextId: generateId }) =>
    section.blocks.splice(position % 4, 0, createBlock(kind, generateId)),
  deleteBlock: ({ section, block }) => section.blocks = section.blocks.filter((other) => other !== block),
  renameHeading: ({ section }) => section.suffix = " renamed",
};
const EDITS = {
  ...LOCAL_EDITS,
  addSection: ({ page, section, position, kind, nextId: generateId }) =>
    page.sections.splice(page.sections.indexOf(section) + 1, 0, {
      level: 2 + position % 2,
      id: generateId(),
      blocks: [createBlock(kind, generateId)],
    }),
  splitSection: ({ page, section, position, nextId: generateId }) =>
    page.sections.splice(page.sections.indexOf(section) + 1, 0, {
      level: 2,
      id: generateId(),
      blocks: section.blocks.splice(position % 3),
    }),
  deleteSection: ({ page, section }) =>
    page.sections.length > 1 && page.sections.splice(page.sections.indexOf(section), 1),
  commentOut: ({ block }) => block?.kind === "paragraph" && Object.assign(block, { header: ["<!--"], footer: ["-->"] }),
  moveSection: ({ page, section }) => page.sections.push(...page.sections.splice(page.sections.indexOf(section), 1)),
  removeDelimiters: ({ block }) => block && Object.assign(block, { header: [], footer: [] }),
  setKey: ({ page, position, nextId: generateId }) =>
    page.keys[["title", "status", "owner"][position % 3]] = generateId(),
  addTag: ({ page, nextId: generateId }) => (page.keys.tags ??= []).push(generateId()),
};

const RENAMES = {
  replaceHeading: ({ section, nextId: generateId }) => section.id = generateId(),
  replaceLabel: ({ block, nextId: generateId }) =>
    block && (block.header = block.header.map((line) => line.replace(/\w+:$/, `${generateId()}:`))),
};
const ADDITIONS = { addLine: EDITS.addLine, addBlock: EDITS.addBlock, addSection: EDITS.addSection };

function createEditsArbitrary(edits) {
  const edit = fc.record({
    name: fc.constantFrom(...Object.keys(edits)),
    sectionIndex: arbitraryIndex,
    blockIndex: arbitraryIndex,
    position: arbitraryIndex,
    kind: blockKind,
  });
  return fc.array(edit, { minLength: 1, maxLength: 3 });
}

function formatEditedPage(spec, edits, prefix) {
  const page = createPage(spec), generateId = createIdGenerator(prefix);
  for (const edit of edits) {
    const section = page.sections[edit.sectionIndex % page.sections.length];
    (EDITS[edit.name] ?? RENAMES[edit.name])({
      ...edit,
      page,
      section,
      block: section.blocks[edit.blockIndex % section.blocks.length],
      nextId: generateId,
    });
  }
  return formatPage(page);
}

/** Maps each line identifier to its front matter key, or to its heading path and block types. Throws on invalid YAML. */
function readContexts(text) {
  const [, yaml, body] = /^(?:---\n(.*?\n)---(?:\n|$))?(.*)$/s.exec(text.replaceAll("\r\n", "\n"));
  const contexts = new Map();
  const recordContext = (source, context) => String(source).match(LINE_ID)?.forEach((id) => contexts.set(id, context));
  for (const [key, value] of Object.entries(yaml ? load(yaml) : {})) recordContext(value, `key ${key}`);
  let headings = [];
  const visitToken = (token, types) => {
    if (token.type === "heading") headings = headings.filter(({ depth }) => depth < token.depth);
    // Whether a list is loose only changes the token type of its text.
    types = [...types, token.type === "text" ? "paragraph" : token.type];
    recordContext(token.raw, [...headings.map(({ text }) => text.match(LINE_ID)), ...types].join(" > "));
    if (token.type === "heading") headings.push(token);
    if (["list", "list_item", "blockquote"].includes(token.type)) {
      for (const child of token.items ?? token.tokens) visitToken(child, types);
    }
  };
  for (const token of new Lexer().lex(body)) visitToken(token, []);
  for (const [, label, lines] of body.matchAll(/(\w+):\n((?:(?:\* item| {2}key:) \w+\n?)+)/g)) {
    for (const id of lines.match(LINE_ID)) contexts.set(id, `${contexts.get(id)} > label ${label}`);
  }
  return contexts;
}

function assertContextsPreserved(merged, writers) {
  const contexts = readContexts(merged);
  for (const [prefix, text] of Object.entries(writers)) {
    for (const [id, expected] of readContexts(text)) {
      if (id.startsWith(prefix)) assert.equal(contexts.get(id), expected, `${id} in:\n${merged}`);
    }
  }
}

/** Whether `edits` may replace only the text of a heading. That is a rename, but `readContexts` sees another section. */
function resemblesRename({ sections }, edits) {
  const names = new Set(edits.map(({ name }) => name));
  const hasEmptySection = sections.some(([, kinds]) => kinds.length === 0);
  return names.has("deleteSection") && (names.has("splitSection") || (names.has("addSection") && hasEmptySection));
}

function assertMerges(spec, currentEdits, myEdits) {
  const [base, current, mine] = [
    formatPage(createPage(spec)),
    formatEditedPage(spec, currentEdits, "c"),
    formatEditedPage(spec, myEdits, "m"),
  ];
  const result = mergeTexts(base, current, mine);
  assert.equal(result.conflicts, undefined, JSON.stringify({ base, current, mine, result }));
  assertContextsPreserved(result.text, { c: current, m: mine });
}

Deno.test("a clean merge keeps each added line under its heading path or key, and in its kind of block", async () => {
  let mergeCount = 0;
  await fc.assert(
    fc.property(pageSpec, createEditsArbitrary(EDITS), createEditsArbitrary(EDITS), (spec, currentEdits, myEdits) => {
      const [current, mine] = [formatEditedPage(spec, currentEdits, "c"), formatEditedPage(spec, myEdits, "m")];
      fc.pre(!resemblesRename(spec, currentEdits) && !resemblesRename(spec, myEdits));
      const { text } = mergeTexts(formatPage(createPage(spec)), current, mine);
      if (text === undefined) return;
      mergeCount++;
      assertContextsPreserved(text, { c: current, m: mine });
    }),
    PROPERTY_RUN_OPTIONS,
  );
  assert.ok(mergeCount > PROPERTY_RUN_OPTIONS.numRuns / 2, `${mergeCount} clean merges`);
});

Deno.test("an added line is never merged under a heading or label that the other writer replaced", async () => {
  const replacements = createEditsArbitrary({
    ...RENAMES,
    deleteSection: EDITS.deleteSection,
    splitSection: EDITS.splitSection,
  });
  await fc.assert(
    fc.property(pageSpec, replacements, createEditsArbitrary(ADDITIONS), (spec, currentEdits, myEdits) => {
      const [current, mine] = [formatEditedPage(spec, currentEdits, "c"), formatEditedPage(spec, myEdits, "m")];
      const { text } = mergeTexts(formatPage(createPage(spec)), current, mine);
      if (text !== undefined) assertContextsPreserved(text, { m: mine });
    }),
    PROPERTY_RUN_OPTIONS,
  );
});

Deno.test("edits to different sections always merge", async () => {
  const localEdits = createEditsArbitrary(LOCAL_EDITS);
  await fc.assert(
    fc.property(
      pageSpec,
      localEdits,
      localEdits,
      arbitraryIndex,
      fc.boolean(),
      (spec, currentEdits, myEdits, first, isReversed) => {
        const [currentIndex, myIndex] = isReversed ? [first + 1, first] : [first, first + 1];
        assertMerges(
          spec,
          currentEdits.map((edit) => ({ ...edit, sectionIndex: currentIndex })),
          myEdits.map((edit) => ({ ...edit, sectionIndex: myIndex })),
        );
      },
    ),
    PROPERTY_RUN_OPTIONS,
  );
});

Deno.test("two appends to one list, table, quote or code block always merge", async () => {
  await fc.assert(
    fc.property(pageSpec, arbitraryIndex, arbitraryIndex, (spec, sectionIndex, blockIndex) => {
      const edits = [{ name: "addLine", sectionIndex, blockIndex, position: 2 }];
      assertMerges(spec, edits, edits);
    }),
    PROPERTY_RUN_OPTIONS,
  );
});

Deno.test("two appends to the end of a page always merge", async () => {
  const append = fc.record({
    name: fc.constantFrom("addBlock", "addSection"),
    position: fc.constantFrom(3, 7),
    kind: blockKind,
  });
  await fc.assert(
    fc.property(pageSpec, append, append, (spec, first, second) => {
      const appends = [first, second];
      assertMerges(
        spec,
        ...appends.map((edit) => [{ ...edit, sectionIndex: spec.sections.length - 1, blockIndex: 0 }]),
      );
    }),
    PROPERTY_RUN_OPTIONS,
  );
});

Deno.test("a merge of arbitrary Markdown fragments keeps every line that only one writer has", async () => {
  const fragments = [
    "",
    "",
    "# h",
    "## h",
    "---",
    "===",
    "```",
    "- i",
    "  - j",
    "> q",
    "|a|b|",
    "|-|-|",
    "k: v",
    "    c",
    "\t",
    "-",
  ];
  const edits = fc.array(
    fc.tuple(arbitraryIndex, fc.nat(2), fc.array(fc.constantFrom(...fragments, "unique"), { maxLength: 3 })),
    { maxLength: 2 },
  );
  await fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...fragments), { maxLength: 10 }),
      edits,
      edits,
      (lines, currentEdits, myEdits) => {
        const [current, mine] = [currentEdits, myEdits].map((list, side) =>
          list.reduce((edited, [start, count, added]) => edited.toSpliced(start, count, ...added), lines).join("\n")
            .replaceAll("unique", `id: ${side}`)
        );
        const { text, conflicts } = mergeTexts(lines.join("\n"), current, mine);
        if (conflicts) return assert.ok(conflicts.length > 0);
        for (const line of (current + mine).match(/id: \d/g) ?? []) assert.ok(text.includes(line), text);
      },
    ),
    PROPERTY_RUN_OPTIONS,
  );
});
