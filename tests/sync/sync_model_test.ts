import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readFileSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { decodeText } from "../../src/core/mod.ts";
import { findRevisionBytes } from "../../src/store/mod.ts";
import { iterateRevisions } from "../../src/sync/state/stored_entries.ts";
import { openSyncedWiki, readTree } from "./directory_fixtures.ts";
import { interceptFileOperations } from "./file_operations.ts";

// Two wikis, an editor and git share one directory. Each save adds a unique line that names its document.
// SYNC_MODEL_SEEDS (comma-separated) and SYNC_MODEL_STEPS select a longer run.

const SEEDS = (Deno.env.get("SYNC_MODEL_SEEDS") ?? "4,19").split(",").map(Number);
const STEP_COUNT = Number(Deno.env.get("SYNC_MODEL_STEPS") ?? 120);
const TEMPLATE = "## Owner\n\nTBD\n\n## Status\n\nOpen\n\n## Notes\n\n";
const NAMES = ["a.md", "b.md", "c.md", "d.md", "e.md", "f.md"];

const listLines = (text) => text.match(/^- doc\d+ save\d+$/gm) ?? [];
const listDocuments = (text) => [...new Set(text.match(/doc\d+/g))];
const listRevisionTexts = ({ view }) =>
  [...iterateRevisions(view, "s")].map(({ id }) => decodeText(findRevisionBytes(view.db, id)));

class SyncModel {
  /** The lines that must end up in a revision. */
  expectedLines = new Set();
  killCount = 0;
  #saveCount = 0;
  /** Descriptors that a program holds open, each with its document. */
  #openFiles = [];
  #editorBuffer;
  #commits = [];
  #randomValues;

  constructor(wikis, randomValues) {
    this.wikis = wikis;
    this.root = wikis[0].root;
    this.#randomValues = randomValues;
    this.runGit("init");
  }

  pickItem(choices) {
    return choices[this.#randomValues.pop() % choices.length];
  }

  runGit(...args) {
    const env = { PATH: Deno.env.get("PATH"), HOME: this.wikis[0].tempDirectory, GIT_CONFIG_NOSYSTEM: "1" };
    const identity = ["-c", "user.name=Editor", "-c", "user.email=editor@example.com"];
    return execFileSync("git", [...identity, ...args], { cwd: this.root, env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  createLine(document = `doc${this.#saveCount}`) {
    const line = `- ${document} save${this.#saveCount++}`;
    this.expectedLines.add(line);
    return `${line}\n`;
  }

  /**
   * Runs an action of the editor or git that overwrites files. This is the only exclusion from `expectedLines`: a line
   * that the action itself removes from the directory before any wiki has stored it.
   */
  overwriteFiles(action) {
    const listDirectoryLines = () => new Set(listLines(Object.values(readTree(this.root)).join("")));
    const linesBefore = listDirectoryLines();
    action();
    const removedLines = linesBefore.difference(listDirectoryLines());
    const storedLines = new Set(removedLines.size ? listLines(this.wikis.flatMap(listRevisionTexts).join("")) : []);
    for (const line of removedLines.difference(storedLines)) this.expectedLines.delete(line);
    // A descriptor whose inode the action unlinked would write nowhere even without sync.
    this.closeFiles(({ descriptor }) => fstatSync(descriptor).nlink === 0);
  }

  closeFiles(predicate = () => true) {
    const closing = this.#openFiles.filter(predicate);
    for (const { descriptor } of closing) closeSync(descriptor);
    this.#openFiles = this.#openFiles.filter((file) => !closing.includes(file));
  }

  /** Acts on the file `name`. It is synchronous, so that it can run between two file operations of a sync. */
  runEditorAction(name = this.pickItem(NAMES)) {
    const [editor] = this.wikis;
    const path = join(this.root, name);
    const openFile = this.pickItem([undefined, undefined, undefined, this.pickItem(this.#openFiles)]);
    if (openFile) return writeSync(openFile.descriptor, this.createLine(openFile.document));
    if (!existsSync(path)) return writeFileSync(path, TEMPLATE + this.createLine());

    const text = readFileSync(path, "utf8");
    const [document] = listDocuments(text);
    const saveAtomically = (content) =>
      this.overwriteFiles(() => editor.saveAtomically(name, content + this.createLine(document)));
    const otherName = this.pickItem(NAMES);
    this.pickItem([
      () => saveAtomically(text),
      () => writeFileSync(path, text + this.createLine(document)),
      () => appendFileSync(path, this.createLine(document)),
      () => this.#openFiles.push({ descriptor: openSync(path, "a"), document }),
      // An editor that has not detected a change on disk saves its stale buffer.
      () => {
        if (this.#editorBuffer?.includes(`${document} `)) saveAtomically(this.#editorBuffer);
        this.#editorBuffer = text;
      },
      () => existsSync(join(this.root, otherName)) || editor.rename(name, otherName),
      () => this.overwriteFiles(() => editor.remove(name)),
    ])();
  }

  async appendAsAgent() {
    const wiki = this.pickItem(this.wikis);
    const path = `s/${this.pickItem(NAMES).replace(".md", "")}`;
    const { json: { content } } = await wiki.send(`GET /pages/${path}`);
    if (content) await wiki.put(path, content + this.createLine(listDocuments(content)[0]));
  }

  async movePage() {
    const wiki = this.pickItem(this.wikis);
    const pages = wiki.exportFiles("s");
    const source = this.pickItem(NAMES.filter((name) => name in pages));
    const target = this.pickItem(NAMES.filter((name) => !(name in pages)));
    if (source && target) await wiki.move(...[source, target].map((name) => `s/${name.replace(".md", "")}`));
  }

  commitAndCheckOut() {
    this.runGit("add", "-A");
    this.runGit("commit", "--allow-empty", "-m", "save");
    this.#commits.push(this.runGit("rev-parse", "HEAD"));
    this.overwriteFiles(() => this.runGit("checkout", "--detach", this.pickItem(this.#commits.slice(-3))));
  }

  async syncWithRaces() {
    using _interception = interceptFileOperations(this.root, (_operation, ...paths) => {
      const name = NAMES.find((name) => paths.includes(join(this.root, name)));
      if (this.pickItem([true, false, false])) this.runEditorAction(name);
    });
    await this.pickItem(this.wikis).sync({ allowDeletes: true });
  }

  async syncUntilKilled() {
    for (let count = 0; count < 3; count++) await this.appendAsAgent();
    if (await this.pickItem(this.wikis).syncUntilKilled(this.pickItem([0, 1, 2, 2, 3, 4, 6]))) this.killCount++;
  }

  async runStep(stepIndex) {
    if (stepIndex % 40 === 39) await this.syncUntilKilled();
    else if (stepIndex % 20 === 10) this.commitAndCheckOut();
    else if (stepIndex % 10 === 5) await this.movePage();
    else await this.pickItem([this.runEditorAction, this.appendAsAgent, this.syncWithRaces]).call(this);
  }
}

for (const seed of SEEDS) {
  Deno.test(`every saved line ends in a revision of its own document (seed ${seed})`, async () => {
    await using first = await openSyncedWiki({ "template.md": TEMPLATE });
    await using second = await openSyncedWiki({}, { root: first.root });
    const randomValues = await fc.sample(fc.noBias(fc.nat()), { seed, numRuns: STEP_COUNT * 40 });
    const model = new SyncModel([first, second], randomValues);
    for (let stepIndex = 0; stepIndex < STEP_COUNT; stepIndex++) await model.runStep(stepIndex);
    model.closeFiles();
    for (const wiki of [first, second, first, second]) await wiki.sync({ allowDeletes: true });

    const texts = model.wikis.flatMap(listRevisionTexts);
    assert.deepEqual([...model.expectedLines.difference(new Set(listLines(texts.join(""))))], []);
    assert.deepEqual(texts.filter((text) => listDocuments(text).length > 1).slice(0, 1), []);
    for (const wiki of model.wikis) assert.deepEqual(wiki.exportFiles("s"), readTree(first.root));
    assert.ok(model.killCount > 0);
  });
}
