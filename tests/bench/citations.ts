// Measures citation checks on real version changes.
// Usage: deno run -A tests/bench/citations.ts OLD NEW [OLD NEW ...]
// Cites every symbol that a reference parser finds in OLD, checks out NEW, and compares each citation's state with
// whether the symbol's syntax tree changed.
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { createCodeRepository } from "../citations/repository.ts";
import { parseTypeScriptSymbols } from "./oracles/typescript.ts";

const SOURCE_FILE = /(?<!\.d)\.(py|go|[cm]?[jt]sx?)$/;

/** Returns `{ file: { symbol: syntax tree } }` from each language's reference parser. */
function parseSymbols(root, files) {
  const runParser = (command, args, extension) => {
    const matchingFiles = files.filter((file) => file.endsWith(extension));
    if (!matchingFiles.length) return {};
    const { stdout } = new Deno.Command(command, { args: [...args, ...matchingFiles], cwd: root, stderr: "inherit" })
      .outputSync();
    return JSON.parse(new TextDecoder().decode(stdout));
  };
  const getScriptPath = (name) => join(import.meta.dirname, "oracles", name);
  return {
    ...runParser("python3", [getScriptPath("python.py")], ".py"),
    ...runParser("go", ["run", getScriptPath("go.go"), "--"], ".go"),
    ...Object.fromEntries(
      files.filter((file) => /sx?$/.test(file)).map((file) => [file, parseTypeScriptSymbols(join(root, file))]),
    ),
  };
}

function checkOutVersion(repo, versionDirectory) {
  repo.git("rm", "-rq", "--ignore-unmatch", ".");
  const files = Deno.readDirSync(versionDirectory);
  for (const { name } of files) cpSync(join(versionDirectory, name), join(repo.root, name), { recursive: true });
  repo.commit();
  return parseSymbols(repo.root, repo.git("ls-files", "-z").split("\0").filter((file) => SOURCE_FILE.test(file)));
}

async function replayChange(oldDirectory, newDirectory) {
  using repo = createCodeRepository({});
  const row = { cited: 0, refused: 0, changed: 0, alarms: 0, missed: 0, false: 0, moved: 0 };
  const citations = [];
  for (const [file, symbols] of Object.entries(checkOutVersion(repo, oldDirectory))) {
    for (const [symbol, tree] of Object.entries(symbols)) {
      const entry = await repo.pin(`${file}#${symbol}`).catch((error) => console.log(error.message));
      if (entry) citations.push({ file, symbol, tree, entry });
      row[entry ? "cited" : "refused"]++;
    }
  }
  const newSymbols = checkOutVersion(repo, newDirectory);
  for (const { file, symbol, tree, entry } of citations) {
    const candidateFiles = newSymbols[file]?.[symbol] ? [newSymbols[file]] : Object.values(newSymbols);
    const isChanged = !candidateFiles.some((symbols) => symbols[symbol] === tree);
    const { state, movedTo } = await repo.check(entry);
    const isReported = state === "changed" || state === "missing";
    row.changed += isChanged;
    row.alarms += isReported;
    row.moved += state === "moved";
    if (isReported === isChanged) continue;
    row[isChanged ? "missed" : "false"]++;
    console.log(isChanged ? "missed:" : "false alarm:", `${file}#${symbol}`, state, movedTo ?? "");
  }
  return row;
}

const rows = {};
for (let index = 0; index < Deno.args.length; index += 2) {
  const [oldDirectory, newDirectory] = Deno.args.slice(index, index + 2);
  rows[`${basename(oldDirectory)} → ${basename(newDirectory)}`] = await replayChange(oldDirectory, newDirectory);
}
const sumColumn = (column) => Object.values(rows).reduce((total, row) => total + row[column], 0);
const precision = 1 - sumColumn("false") / Math.max(1, sumColumn("alarms"));
console.table(rows);
console.log(
  `${sumColumn("cited")} cited, ${sumColumn("missed")} missed, ${(precision * 100).toFixed(1)}% of ${
    sumColumn("alarms")
  } alarms correct`,
);
Deno.exitCode = Number(sumColumn("cited") < 200 || sumColumn("missed") > 0 || precision < 0.98);
