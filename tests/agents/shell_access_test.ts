import assert from "node:assert/strict";
import { relative } from "node:path";
import { analyzeShellCommand } from "../../src/agents/shell_access.ts";
import { createCodeRepository } from "../citations/repository.ts";

/** Each command with its reads, its edits, and `other` if it may edit other files. */
const EXPECTED_ACCESS = {
  "cat a.ts 'src/b c.ts' absent.ts": "read a.ts, read src/b c.ts",
  "sed -n '10,20p;30,$p' a.ts": "read a.ts:10-1000000000",
  "nl -ba a.ts | sed -n 5,9p": "read a.ts:5-9",
  "head -20 a.ts; tail a.ts": "read a.ts:1-20, read a.ts",
  "rg -n take a.ts src 2>/dev/null": "read a.ts",
  '(cd src && cat "b c.ts")\nwc -l < a.ts': "read src/b c.ts, read a.ts",
  "bash -lc 'LANG=C env cat a.ts'": "read a.ts",
  "echo 'cat a.ts' # cat a.ts": "",
  "git status && git diff a.ts": "",
  "cat > new.ts <<'END'\ncat a.ts\nEND": "edit new.ts",
  "sed -Ei.bak s/a/b/ a.ts": "edit a.ts, other",
  "cp 'src/b c.ts' a.ts": "edit a.ts, other",
  "apply_patch <<'END'\n*** Begin Patch\n*** Delete File: a.ts\n*** End Patch\nEND": "edit a.ts, other",
  "echo x > $FILE": "other",
  "echo $(make)": "other",
  "find . -delete": "other",
  "git pull": "other",
  "cat 'a.ts": "read a.ts, other",
};

Deno.test("a shell command's reads and edits are found from its arguments", () => {
  using repo = createCodeRepository({ "a.ts": "", "src/b c.ts": "" }, { git: false });
  const describeAccess = (command) => {
    const { reads, edits, mayEditOtherFiles } = analyzeShellCommand(command, repo.root);
    return [
      ...reads.map(({ file, lines }) => `read ${relative(repo.root, file)}${lines ? `:${lines.join("-")}` : ""}`),
      ...edits.map(({ file }) => `edit ${relative(repo.root, file)}`),
      ...mayEditOtherFiles ? ["other"] : [],
    ].join(", ");
  };
  const commands = Object.keys(EXPECTED_ACCESS);
  assert.deepEqual(Object.fromEntries(commands.map((command) => [command, describeAccess(command)])), EXPECTED_ACCESS);
});
