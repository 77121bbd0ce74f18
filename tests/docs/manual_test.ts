import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { COMMAND_LOADERS } from "../../src/cli/command_loaders.ts";
import { COMMON_FLAGS, SERVER_FLAGS } from "../../src/cli/flag_tables.ts";
import { HTTP_STATUS_BY_ERROR_CODE, LIMITS } from "../../src/core/mod.ts";
import { buildPageOutline, slug } from "../../src/markdown/mod.ts";
import { CORE_TOOL_SET, FULL_TOOL_SET } from "../../src/mcp/tools.ts";
import { REST_ROUTES } from "../../src/http/rest/routes.ts";
import { createSampleProject } from "../citations/repository.ts";
import { startServer, WIKI_COMMAND } from "../support/processes.ts";

const ROOT = join(import.meta.dirname, "../..");
const DOC_PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md")).map((name) => `docs/${name}`),
];
const readPage = (page) => readFileSync(join(ROOT, page), "utf8");
const extractShellScript = (page) =>
  [...readPage(page).matchAll(/^```sh\n([^]*?)^```/gm)].map(([, script]) => script).join("");

/** Returns the rows of the first table after `heading` in `page`, without backticks. */
function parseTable(page, heading) {
  const [, rows] = new RegExp(`^#+ ${heading}\\n[^]*?^\\|.*\\n.*\\n((?:\\|.*\\n)+)`, "m").exec(readPage(page));
  return rows.trim().split("\n").map((row) =>
    row.split("|").slice(1, -1).map((cell) => cell.replaceAll("`", "").trim())
  );
}

Deno.test("the reference tables match the program", async (context) => {
  const listLeadingCells = (page, heading, columnCount = 1) =>
    parseTable(page, heading).map((row) => row.slice(0, columnCount).join(" ").trim());

  await context.step("REST endpoints", () => {
    assert.deepEqual(
      listLeadingCells("docs/rest.md", "Endpoints"),
      REST_ROUTES.map(({ method, url }) => `${method} ${url}`),
    );
  });

  await context.step("error codes", () => {
    assert.deepEqual(
      listLeadingCells("docs/rest.md", "Errors", 2),
      Object.entries(HTTP_STATUS_BY_ERROR_CODE).map((pair) => pair.join(" ")),
    );
  });

  await context.step("MCP tools", () => {
    assert.deepEqual(
      listLeadingCells("docs/agents.md", "Tools", 2),
      FULL_TOOL_SET.tools.map(({ name }) =>
        CORE_TOOL_SET.tools.some((tool) => tool.name === name) ? `${name} yes` : name
      ),
    );
  });

  await context.step("commands", () => {
    assert.deepEqual(listLeadingCells("docs/cli.md", "Commands"), Object.keys(COMMAND_LOADERS));
  });

  await context.step("flags", () => {
    for (const [heading, flags] of [["Flags of every command", COMMON_FLAGS], ["Flags of the server", SERVER_FLAGS]]) {
      assert.deepEqual(
        listLeadingCells("docs/cli.md", heading, 2),
        Object.entries(flags).map(([name, { env = "" }]) => `-${name} ${env}`.trim()),
      );
    }
  });

  await context.step("limits", () => {
    const units = { MB: 2 ** 20, KB: 2 ** 10, s: 1000, hours: 3_600_000 };
    const documentedLimits = parseTable("docs/limits.md", "Limits").map(([, value]) =>
      value.replaceAll(",", "").split(" ")
    ).map((
      [count, unit],
    ) => count * (units[unit] ?? 1));
    assert.deepEqual(documentedLimits.slice(0, Object.keys(LIMITS).length), Object.values(LIMITS));
  });
});

Deno.test("each command line in the docs and the help uses an existing command and flags", async () => {
  const examples =
    (await Promise.all(Object.values(COMMAND_LOADERS).map(async (loadCommand) => (await loadCommand()).examples)))
      .flat();
  const lines = [...DOC_PAGES.flatMap((page) => extractShellScript(page).split("\n")), ...examples]
    .flatMap((line) =>
      /(?:^|\| |^\w+=\S+ )wiki( [^|#>&]*)/.exec(line.replace(/"[^"]*"|'[^']*'/g, "x"))?.[1].trim() ?? []
    );
  assert.ok(lines.length > 60);
  for (const line of lines) {
    const name = Object.keys(COMMAND_LOADERS).findLast((name) => `${line} `.startsWith(`${name} `));
    assert.ok(name || !line || line.startsWith("-"), line);
    const flags = { ...COMMON_FLAGS, ...(await COMMAND_LOADERS[name ?? "serve"]()).flags };
    const words = line.split(/\s+/);
    for (let index = 0; index < words.length; index++) {
      const flag = /^--?([a-z][\w-]*)/.exec(words[index])?.[1];
      assert.ok(!flag || flag in flags, `wiki ${line}: -${flag}`);
      if (flags[flag]?.value) index++;
    }
  }
});

Deno.test("the command and REST examples run as written", async () => {
  using repository = createSampleProject();
  await using server = await startServer(["-data", `${repository.path}/data`]);
  const script = (extractShellScript("docs/cli.md") + extractShellScript("docs/rest.md")).replaceAll(
    "localhost:8080",
    new URL(server.url).host,
  );
  const shellFunction = `wiki() { ${WIKI_COMMAND.map((word) => `'${word}'`).join(" ")} "$@"; }`;
  const output = execFileSync("bash", ["-euo", "pipefail", "-c", `${shellFunction}\n${script}`], {
    cwd: repository.path,
    stdio: "pipe",
  });
  for (const expected of [/Pool\.acquire: fresh/, /\[sockets\]/, /^\+Step two\./m, /"reverted":\["docs\/setup"\]/]) {
    assert.match(String(output), expected);
  }
});

Deno.test("the README links to every page", () => {
  for (const page of DOC_PAGES) {
    assert.ok(page === "README.md" || readPage("README.md").includes(`(${page})`), `${page} is not listed`);
  }
});

Deno.test("every link between pages resolves", () => {
  for (const page of DOC_PAGES) {
    for (
      const [, file, anchor] of readPage(page).replace(/```[^]*?```|`[^`]*`/g, "").matchAll(
        /\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g,
      )
    ) {
      const target = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(join(ROOT, target)), `${page} links to ${file}`);
      assert.ok(
        !anchor || buildPageOutline(readPage(target)).some(({ text }) => slug(text) === anchor),
        `${page} links to ${file}#${anchor}`,
      );
    }
  }
});
