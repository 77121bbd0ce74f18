import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AGENT_SKILLS } from "../../src/operations/dispatch.ts";
import { USER_SETTINGS } from "../fixtures/release_snapshot.ts";
import { startServer } from "../support/processes.ts";
import { execGit } from "../sync/git_fixtures.ts";
import { createReleaseFixture, RELEASE_CLIENTS } from "./release_fixture.ts";

const EDITED_SKILL = ".claude/skills/wiki-lint/SKILL.md";

/** Adds steps to `context` that use the server and the hooks of each client in `names` through its settings. */
async function checkClients(context, fixture, names = Object.keys(RELEASE_CLIENTS)) {
  // Clients whose entries have the same command share one start of the server.
  const namesByCommand = Map.groupBy(names, (name) => {
    const { command, args } = fixture.readServerEntry(RELEASE_CLIENTS[name]);
    return JSON.stringify([command, args]);
  });
  for (const group of namesByCommand.values()) {
    await context.step(`${group.join(", ")}: the server finds the page, with its history and citation`, async () => {
      await using agent = await fixture.connectServer(RELEASE_CLIENTS[group[0]]);
      const [{ path }] = (await agent.call("wiki_search", { query: "banks" })).hits;
      assert.deepEqual((await agent.call("wiki_get_page", { path })).code.map(({ state }) => state), ["fresh"]);
      const { revisions } = await agent.call("wiki_list_revisions", { path });
      assert.deepEqual(
        revisions.slice(-2).map(({ rev, author, comment }) => [rev, author, comment]),
        [[2, "ann", "say why"], [1, "ann", "first draft"]],
      );
    });
  }

  for (const name of names) {
    const client = RELEASE_CLIENTS[name];

    await context.step(`${name}: one hook returns the briefing`, async () => {
      const outputs = await fixture.runHooks(client, client.startEvent);
      assert.deepEqual(outputs.map((output) => /Start here/.exec(output)?.[0]), ["Start here"]);
    });

    await context.step(`${name}: one hook returns the page for an edit`, async () => {
      const outputs = await fixture.runHooks(client, client.editEvent);
      assert.deepEqual(outputs.map((output) => /The bank times out/.exec(output)?.[0]), ["The bank times out"]);
    });
  }
}

Deno.test("a repository that 0.1.0 set up", async (context) => {
  using fixture = createReleaseFixture("repository");
  const listUntrackedFiles = () => execGit(fixture.project, "ls-files", "--others").split("\n");

  await context.step("works with its old entries", (context) => checkClients(context, fixture));

  await context.step("accepts a write through an old entry", async () => {
    await using agent = await fixture.connectServer(RELEASE_CLIENTS.claude);
    await agent.call("wiki_create_page", { path: "late", content: "Written before setup.\n" });
  });

  await context.step("continues a session whose state 0.1.0 stored", async () => {
    const { claude } = RELEASE_CLIENTS;
    assert.match((await fixture.runHooks(claude, claude.editEvent, "running")).join(), /The bank times out/);
  });

  appendFileSync(join(fixture.project, EDITED_SKILL), "My rule.\n");
  const report = await fixture.runCommand("setup");

  await context.step("has its pages moved to .wiki/ by setup", () => {
    assert.match(fixture.readFile(".wiki/decisions/queue.md"), /src\/queue\.ts#drain[^]*The bank times out/);
    assert.equal(fixture.readFile(".wiki/late.md"), "Written before setup.\n");
  });

  await context.step("has no path of this machine after setup", () => {
    assert.deepEqual(listUntrackedFiles().filter((file) => fixture.readFile(file).includes(fixture.root)), []);
  });

  await context.step("has the current skills after setup, except one that the user edited", () => {
    const outdatedFiles = Object.values(RELEASE_CLIENTS).flatMap(({ skillsDirectory }) =>
      AGENT_SKILLS.map(({ name, file: text }) => [`${skillsDirectory}/${name}/SKILL.md`, text])
    ).filter(([file, text]) => fixture.readFile(file) !== text).map(([file]) => file);
    assert.deepEqual([outdatedFiles, report.kept], [[EDITED_SKILL], [EDITED_SKILL]]);
  });

  await context.step("works with its new entries", (context) => checkClients(context, fixture));

  await context.step("has the user's original settings after removal", async () => {
    await fixture.runCommand("setup", "-remove");
    const files = listUntrackedFiles().filter((file) => !file.startsWith(".wiki/") && file !== EDITED_SKILL);
    assert.deepEqual(Object.fromEntries(files.map((file) => [file, fixture.readFile(file)])), USER_SETTINGS);
  });
});

Deno.test("removal alone restores the settings that preceded the setup of 0.1.0", async () => {
  using fixture = createReleaseFixture("repository");
  await fixture.runCommand("setup", "-remove");
  const files = execGit(fixture.project, "ls-files", "--others").split("\n");
  assert.deepEqual(Object.fromEntries(files.map((file) => [file, fixture.readFile(file)])), USER_SETTINGS);
});

Deno.test("setup -private moves the wiki of 0.1.0 without writing it to the repository", async () => {
  using fixture = createReleaseFixture("repository");
  await fixture.runCommand("setup", "claude", "-private");
  assert.equal(existsSync(join(fixture.project, ".wiki")), false);
  // The entries of a client that was not named must follow the wiki.
  await using agent = await fixture.connectServer(RELEASE_CLIENTS.codex);
  assert.equal((await agent.call("wiki_get_page", { path: "decisions/queue" })).rev, 3);
});

Deno.test("a data directory that 0.1.0 set up outside a repository", async (context) => {
  using fixture = createReleaseFixture("directory");
  const dataDirectory = join(fixture.root, "data");

  await context.step("works with its old entries", (context) => checkClients(context, fixture, ["claude"]));

  await context.step("works after setup is repeated with the same flags", async (context) => {
    await fixture.runCommand("setup", "claude", "-data", dataDirectory);
    assert.ok(fixture.readServerEntry(RELEASE_CLIENTS.claude).args.includes("--allow-all"));
    await checkClients(context, fixture, ["claude"]);
  });

  await context.step("accepts its token, and extends its revision mirror", async () => {
    await using server = await startServer(["-data", dataDirectory], { cwd: fixture.project, env: fixture.env });
    const response = await fetch(`${server.url}/api/v1/pages/decisions/queue`, {
      method: "PATCH",
      headers: { authorization: `Bearer ${fixture.token}` },
      body: JSON.stringify({ op: "append", content: "Twice a day." }),
    });
    const { rev, author } = await response.json();
    assert.deepEqual([rev, author], [4, "ci"]);
    assert.match(readFileSync(join(dataDirectory, "revisions/decisions/queue/r0003.md"), "utf8"), /times out/);
  });

  await context.step("passes verification", async () => {
    await fixture.runCommand("verify", "-data", dataDirectory);
  });
});
