import assert from "node:assert/strict";
import { existsSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { formatTokenLine, generateToken } from "../../src/http/token_file.ts";
import { runCli } from "../support/cli.ts";
import { connectStdio } from "../support/processes.ts";
import { openTestWiki } from "../support/wiki.ts";
import { createCodeRepository, createSampleProject } from "./repository.ts";

Deno.test("another wiki's data directory cannot be cited", async () => {
  const paths = ["wiki.db", "wiki.db-wal", "tokens", "revisions/page/r0001.md", "git/team/config"];
  using repo = createCodeRepository(
    Object.fromEntries([...paths, "notes.md"].map((path) => [`other/${path}`, "text\n"])),
  );
  for (const path of [...paths, "revisions/"]) await assert.rejects(repo.pin(`other/${path}`), { code: "not_found" });
  assert.match(await repo.pin("other/notes.md"), / @/);
});

Deno.test("an error does not suggest the files of a data directory", async () => {
  using repo = createCodeRepository({ "other/wiki.db": "", "other/revisions/layoffs/r0001.md": "text\n" });
  await assert.rejects(repo.pin("r0001.md"), { details: { candidates: [] } });
});

Deno.test("a token file cannot be cited under any name", async () => {
  using repo = createCodeRepository({
    "generated.txt": `a malformed line of five words\n${
      formatTokenLine(generateToken(), { author: "ann", role: "read" })
    }\n`,
    "hashed.txt": `# team\nsha256:${"a".repeat(64)} ann\n`,
    "chosen.txt": "correct-horse ann write sections=hr\r\nbattery-staple bob\r\n",
  });
  for (const path of ["generated.txt", "hashed.txt", "chosen.txt"]) {
    await assert.rejects(repo.pin(path), { code: "not_found" }, path);
  }
});

Deno.test("files that only resemble a wiki's data can be cited", async () => {
  const files = { "lexer/tokens": "PLUS +\nMINUS -\n", "git/main.go": "package git\n", "acl": "ann docs read\n" };
  using repo = createCodeRepository(files);
  using database = new DatabaseSync(join(repo.root, "app.db"));
  database.exec("CREATE TABLE items (id)");
  for (const path of [...Object.keys(files), "app.db"]) assert.match(await repo.pin(path), / @/);
});

Deno.test("a copy of a wiki's database cannot be cited", async () => {
  using repo = createCodeRepository({});
  await using wiki = await openTestWiki();
  using database = new DatabaseSync(wiki.files.database);
  database.prepare("VACUUM INTO ?").run(join(repo.root, "backup.bin"));
  await assert.rejects(repo.pin("backup.bin"), { code: "not_found" });
});

Deno.test("the wiki's own files cannot be cited even if git tracks them", async () => {
  using repo = createSampleProject();
  const runCommand = (args, stdin) => runCli([...args, "-data", "."], { cwd: repo.path, stdin });
  await runCommand(["put", "page"], "first");
  await runCommand(["put", "page"], "second");
  await runCommand(["token", "add", "ann"]);
  symlinkSync("tokens", `${repo.path}/link`);
  repo.write("tokens.md", "Not the wiki's.\n");
  repo.git("add", "-A");
  for (const file of ["tokens", "link", "wiki.db", "revisions/page/r0001.md"]) {
    assert.ok(existsSync(`${repo.path}/${file}`), file);
    assert.match((await runCommand(["cite", "page", file])).stderr, /the checkout has no such file/, file);
  }
  assert.equal((await runCommand(["cite", "page", "tokens.md", "src/app.ts"])).code, 0);
});

Deno.test("the target of a symlinked database and its WAL files cannot be cited", async () => {
  using repo = createSampleProject();
  const runCommand = (args, stdin) => runCli([...args, "-data", "."], { cwd: repo.path, stdin });
  await runCommand(["put", "page"], "first");
  renameSync(`${repo.path}/wiki.db`, `${repo.path}/src/real.db`);
  symlinkSync("src/real.db", `${repo.path}/wiki.db`);
  await using _openConnection = await connectStdio(["-data", repo.path]);
  for (const file of ["src/real.db", "src/real.db-wal", "src/real.db-shm"]) {
    assert.ok(existsSync(`${repo.path}/${file}`), file);
    assert.match((await runCommand(["cite", "page", file])).stderr, /the checkout has no such file/, file);
  }
});

Deno.test("with -auth-tokens neither token file can be cited", async () => {
  using repo = createSampleProject();
  await runCli(["token", "add", "ann", "-data", repo.path]);
  repo.write("named", "");
  await using agent = await connectStdio([
    "-data",
    repo.path,
    "-repo",
    repo.path,
    "-auth-tokens",
    `${repo.path}/named`,
  ]);
  for (const file of ["named", "tokens"]) {
    const write = agent.call("wiki_create_page", { path: file, content: "text", code: [file] });
    await assert.rejects(write, /the checkout has no such file/, file);
  }
});

for (const command of [["put", "page"], ["token", "add", "ann"]]) {
  Deno.test(`git ignores a data directory only if ${command[0]} created it`, async () => {
    using repo = createSampleProject();
    for (const dataDirectory of ["memory", "src"]) {
      await runCli([...command, "-data", dataDirectory], { cwd: repo.path, stdin: "text" });
    }
    assert.ok(existsSync(`${repo.path}/memory`));
    const statusOutput = repo.git("status", "--porcelain").toString();
    assert.doesNotMatch(statusOutput, /memory|gitignore/);
    assert.match(statusOutput, /src\//);
  });
}
