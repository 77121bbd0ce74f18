import assert from "node:assert/strict";
import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { ProjectSetup } from "../../src/agents/setup.ts";
import { AGENT_CLIENTS } from "../../src/agents/clients.ts";
import { connectStdio } from "../support/processes.ts";
import { createAgentProject } from "./agent_project.ts";

const FORMAT_1_DATABASE = gunzipSync(Deno.readFileSync(new URL("../fixtures/format-1/wiki.db.gz", import.meta.url)));

/** Writes the entries that name `flags` with absolute paths, as in a project whose setup was not portable. */
function addMachineSpecificEntries({ root }, flags) {
  const project = new ProjectSetup(root);
  project.addClients(AGENT_CLIENTS[0], { fixedCommand: { program: ["/opt/wiki"], flags: { ...flags, repo: root } } });
  project.apply();
}

Deno.test("a private wiki", async (context) => {
  using fixture = createAgentProject();
  await fixture.wiki(["setup", "-private"]);
  await fixture.wiki(["put", "plans"], { stdin: "# Plans\n" });
  const readPlans = async (cwd) => (await fixture.wiki(["get", "plans"], { cwd })).stdout;

  await context.step("leaves nothing in the repository", () => {
    assert.equal(fixture.git("status", "--porcelain", "--ignored"), "");
  });

  await context.step("is shared by worktrees", async () => {
    fixture.git("worktree", "add", "-q", "../second");
    assert.equal(await readPlans(join(fixture.outside, "second")), "# Plans\n");
  });

  await context.step("is found by a new clone of a remote that was added after setup", async () => {
    fixture.git("clone", "-q", "--bare", ".", "../origin.git");
    fixture.git("remote", "add", "origin", "../origin.git");
    fixture.git("clone", "-q", "../origin.git", "../clone");
    rmSync(fixture.root, { recursive: true });
    assert.equal(await readPlans(join(fixture.outside, "clone")), "# Plans\n");
    renameSync(join(fixture.outside, "clone"), fixture.root);
  });

  await context.step("stays private when setup runs again beside a committed wiki", async () => {
    fixture.commit({ ".wiki/team.md": "# Team\n" });
    assert.equal((await fixture.wiki(["setup", "-json"])).json().mode, "private");
  });

  await context.step("is not published by a switch to repository mode", async () => {
    assert.match((await fixture.wiki(["setup", "-repository"])).stdout, /none of it was published/);
    assert.equal(existsSync(join(fixture.root, ".wiki/plans.md")), false);
  });

  await context.step("is published on request", async () => {
    await fixture.wiki(["setup", "-publish"]);
    assert.equal(fixture.readFile(".wiki/plans.md"), "# Plans\n");
  });

  await context.step("receives the repository's pages on a switch back", async () => {
    fixture.write({ ".wiki/plans.md": "# Plans\n\nMore.\n" });
    await fixture.wiki(["setup", "-private"]);
    rmSync(join(fixture.root, ".wiki"), { recursive: true });
    assert.equal(await readPlans(fixture.root), "# Plans\n\nMore.\n");
  });
});

Deno.test("a format-1 wiki in the git directory is migrated to repository mode", async (context) => {
  using fixture = createAgentProject({ ".wiki/home.md": "# The team's home\n", ".wiki/team.md": "# Team\n" });
  const legacyDirectory = join(fixture.root, ".git/whywiki");
  fixture.write({ ".git/whywiki/wiki.db": FORMAT_1_DATABASE });
  addMachineSpecificEntries(fixture, { data: legacyDirectory });
  const listChanges = async () => (await fixture.wiki(["changes", "-limit", "16", "-json"])).json().changes;
  const changes = await listChanges();
  await using agent = await connectStdio(["-data", legacyDirectory], fixture.env);
  const home = (await agent.call("wiki_get_page", { path: "home" })).content;
  await agent.call("wiki_create_page", { path: "late", content: "# Late\n" });
  const { stdout } = await fixture.wiki(["setup"]);

  await context.step("the report says what was moved", () => assert.match(stdout, /Moved 6 pages from /));

  await context.step("the change feed is preserved", async () => {
    assert.deepEqual([changes.length, await listChanges()], [16, changes]);
  });

  await context.step("a write of a running server is in its file", () => {
    assert.equal(fixture.readFile(".wiki/late.md"), "# Late\n");
  });

  await context.step("that server acknowledges no later write", async () => {
    await assert.rejects(agent.call("wiki_create_page", { path: "later", content: "" }), /restart/);
  });

  await context.step("both versions of a page that .wiki already had are kept", () => {
    const texts = readdirSync(join(fixture.root, ".wiki")).filter((name) => name.startsWith("home"))
      .map((name) => fixture.readFile(`.wiki/${name}`));
    assert.deepEqual(texts.sort(), [home, "# The team's home\n"].sort());
  });

  await context.step("the entries are made portable", () => {
    assert.deepEqual(fixture.readJson(".mcp.json").mcpServers.whywiki.args, ["-stdio"]);
  });

  await context.step("an entry that still names the git directory uses the migrated wiki", async () => {
    assert.equal((await fixture.wiki(["get", "team", "-data", legacyDirectory])).stdout, "# Team\n");
    assert.deepEqual(readdirSync(join(fixture.root, ".git")).filter((name) => name.startsWith("whywiki")), []);
  });
});

Deno.test("an interrupted migration to a private wiki", async (context) => {
  using fixture = createAgentProject();
  const retiredDirectory = join(fixture.root, ".git/whywiki.migrating");
  fixture.write({ ".git/whywiki.migrating/wiki.db": FORMAT_1_DATABASE });
  await fixture.wiki(["put", "personal/habits", "-data", retiredDirectory], { stdin: "# Habits\n" });
  const readFirstRevision = async (...flags) => {
    const { content, author, created_at } =
      (await fixture.wiki(["get", "billing/queue", "-rev", "1", "-json", ...flags])).json();
    return { content, author, created_at };
  };
  const expected = await readFirstRevision("-data", retiredDirectory);
  const { data } = (await fixture.wiki(["setup", "-private", "-json"])).json();

  await context.step("is completed with the old revisions", async () => {
    assert.deepEqual([await readFirstRevision(), existsSync(retiredDirectory)], [expected, false]);
  });

  await context.step("moves personal pages to the personal store", async () => {
    assert.equal((await fixture.wiki(["get", "personal/habits"])).stdout, "# Habits\n");
    assert.equal((await fixture.wiki(["get", "personal/habits", "-data", data])).code, 1);
  });
});

Deno.test("the server of an earlier setup is remembered if its entry is not committed", async () => {
  using fixture = createAgentProject();
  addMachineSpecificEntries(fixture, { remote: "http://127.0.0.1:1" });
  assert.equal((await fixture.wiki(["setup", "claude", "-json"])).json().remote, "http://127.0.0.1:1");
});

Deno.test("the server of a committed entry is named in the report and not remembered", async () => {
  using fixture = createAgentProject();
  addMachineSpecificEntries(fixture, { remote: "http://127.0.0.1:1" });
  fixture.commit();
  const { remote, notes } = (await fixture.wiki(["setup", "claude", "-json"])).json();
  assert.equal(remote, undefined);
  assert.match(notes.join("\n"), /wiki setup -remote http:\/\/127\.0\.0\.1:1/);
});
