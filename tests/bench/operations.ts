// Times each operation through each interface: deno task bench DIRECTORY [PAGES...]
// DIRECTORY is any tree of Markdown. Times are medians in milliseconds.

import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { createSampleProject } from "../citations/repository.ts";
import { connectMcpClient, connectStdio, createTempDirectory, runWiki, startServer } from "../support/processes.ts";
import { createLongText, importCorpusPages, readCorpus } from "./corpus.ts";
import { fetchText, LatencyProbe, measureMedian } from "./measure.ts";

const [directory, ...sizes] = Deno.args;
if (!directory) throw new Error("usage: deno task bench DIRECTORY [PAGES...]");
const corpus = readCorpus(directory);
using latencyProbe = new LatencyProbe();

/** Each scenario maps a call index to the equivalent REST request, tool call, browser URL and CLI arguments. */
function createScenarios(pages, includeLargePages) {
  const getPage = (callIndex) => pages[callIndex % pages.length];
  const getUrlPath = (callIndex) => getPage(callIndex).path.split("/").map(encodeURIComponent).join("/");
  const getHeadingWords = (callIndex, count) =>
    (/^# (.*)/m.exec(getPage(callIndex).text)?.[1].match(/\p{L}{4,}/gu) ?? ["example"]).slice(0, count).join(" ");
  const createSearchScenario = (query) => ({
    rest: (callIndex) => [`/search?limit=10&q=${encodeURIComponent(query(callIndex))}`],
    tool: (callIndex) => ["search", { query: query(callIndex) }],
    web: (callIndex) => `/search?q=${encodeURIComponent(query(callIndex))}`,
    cli: (callIndex) => ["search", query(callIndex)],
  });
  const createReadScenario = (path, args = {}) => ({
    rest: () => [`/pages/${path}?${new URLSearchParams(args)}`],
    tool: () => ["get_page", { path, ...args }],
    web: () => `/w/${path}`,
  });
  const createAppendScenario = (path) => ({
    rest: (callIndex) => [`/pages/${path}`, "PATCH", { op: "append", content: `Line ${callIndex}.` }],
    tool: (callIndex) => ["edit_page", { path, op: "append", content: `Line ${callIndex}.` }],
  });
  const createGetScenario = (endpoint, tool, args, web, cli) => ({
    rest: (callIndex) => [`/${endpoint}?${new URLSearchParams(args(callIndex))}`],
    tool: tool && ((callIndex) => [tool, args(callIndex)]),
    web,
    cli,
  });
  const createContent = (callIndex) =>
    `Marker ${callIndex}.\n\n${getPage(callIndex).text.replace(/^---[^]*?\n---/, "").slice(0, 2000).toWellFormed()}`;
  let moveCount = 0;
  const createMoveInput = () => ({ from: `moving/${moveCount}`, to: `moving/${++moveCount}` });
  return {
    "read": {
      rest: (callIndex) => [`/pages/${getUrlPath(callIndex)}`],
      tool: (callIndex) => ["get_page", { path: getPage(callIndex).path }],
      web: (callIndex) => `/w/${getUrlPath(callIndex)}`,
      cli: (callIndex) => ["get", getPage(callIndex).path],
    },
    "search, a word": createSearchScenario((callIndex) => getHeadingWords(callIndex, 1)),
    "search, a question": createSearchScenario((callIndex) =>
      `How does ${getHeadingWords(callIndex, 3)} work and when should I use it?`
    ),
    "context": createGetScenario(
      "context",
      "context",
      () => ({ file: "src/net/pool.ts" }),
      undefined,
      () => ["context", "src/net/pool.ts"],
    ),
    "tree level": createGetScenario("tree", "tree", () => ({ path: "copy0", limit: 100 }), () => "/w/copy0"),
    "list": createGetScenario("pages", "list_pages", () => ({ prefix: "copy0" }), () => "/"),
    "feed": createGetScenario(
      "changes",
      "changes",
      (callIndex) => ({ since: callIndex % 50, limit: 50 }),
      () => "/review",
      () => ["changes"],
    ),
    "links": createGetScenario("links", "graph", (callIndex) => ({ path: getPage(callIndex).path })),
    "authors": createGetScenario("authors", "list_authors", () => ({})),
    "lint": createGetScenario("lint", "lint", () => ({}), () => "/health", () => ["lint"]),
    "create": {
      rest: (callIndex) => [`/pages/new/${callIndex}`, "PUT", { content: createContent(callIndex) }],
      tool: (callIndex) => ["create_page", { path: `new/${callIndex}`, content: createContent(callIndex) }],
      cli: (callIndex) => ["put", `new/${callIndex}`],
    },
    "append": createAppendScenario("short"),
    "restore": {
      rest: (callIndex) => ["/restore?path=short", "POST", { rev: 1 + callIndex % 2 }],
      tool: (callIndex) => ["restore_revision", { path: "short", rev: 1 + callIndex % 2 }],
    },
    "move": { rest: () => ["/move", "POST", createMoveInput()], tool: () => ["move_page", createMoveInput()] },
    "log append": {
      rest: (callIndex) => ["/log", "POST", { entry: `entry ${callIndex}` }],
      tool: (callIndex) => ["log_append", { entry: `entry ${callIndex}` }],
    },
    ...includeLargePages && {
      "10,000 revisions: read": createReadScenario("old"),
      "10,000 revisions: history": createGetScenario(
        "revisions",
        "list_revisions",
        () => ({ path: "old", limit: 50, offset: 5000 }),
        () => "/history/old",
      ),
      "10,000 revisions: diff": createGetScenario("diff", "diff", () => ({ path: "old" }), () => "/diff/old"),
      "10,000 revisions: append": createAppendScenario("old"),
      "10,000 revisions: blame": createGetScenario("blame", undefined, () => ({ path: "old" })),
      "5 MB: read": createReadScenario("large"),
      "5 MB: outline": { ...createReadScenario("large", { format: "outline" }), web: undefined },
      "5 MB: append": createAppendScenario("large"),
      "5 MB: diff": createGetScenario("diff", "diff", () => ({ path: "large" }), () => "/diff/large"),
    },
  };
}

async function measureWiki(count, includeLargePages) {
  using tempDirectory = createTempDirectory();
  using repo = createSampleProject();
  const { pages, pagesPerSecond } = await importCorpusPages(tempDirectory.path, corpus, count);
  const flags = ["-data", `${tempDirectory.path}/data`, "-repo", repo.path];
  await using server = await startServer(flags);
  const sendRestRequest = (path, method, body) => fetchText(`${server.url}/api/v1${path}`, method, body);
  await sendRestRequest("/pages/moving/0", "PUT", { content: pages[0].text });
  await sendRestRequest("/pages/short", "PUT", { content: pages[1].text.slice(0, 2000).toWellFormed() });
  await sendRestRequest("/pages/cited", "PUT", { content: pages[2].text, code: ["src/net/pool.ts#Pool.acquire"] });
  if (includeLargePages) {
    await sendRestRequest("/pages/large", "PUT", { content: createLongText(corpus, 5e6) });
    for (let batch = 0; batch < 20; batch++) {
      await sendRestRequest("/batch", "POST", {
        writes: Array.from(
          { length: 500 },
          (_, callIndex) => ({ path: "old", content: `# Old\n\nVersion ${batch * 500 + callIndex}.\n` }),
        ),
      });
    }
  }
  await using stdio = await connectStdio(flags);
  await using http = await connectMcpClient(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`)));
  const startupMs = await measureMedian(async () => {
    await using agent = await connectStdio(flags);
    await agent.client.listTools();
  }, 5);
  console.log(
    `\n${count} pages: import ${Math.round(pagesPerSecond)} pages/s; start, list tools and stop ${startupMs} ms`,
  );

  const rows = {};
  for (const [name, scenario] of Object.entries(createScenarios(pages, includeLargePages))) {
    const measureOverMcp = ({ call }) =>
      scenario.tool &&
      measureMedian((callIndex) => (([tool, args]) => call(`wiki_${tool}`, args))(scenario.tool(callIndex)));
    // Measure the latency that another client sees during the slow operations.
    const stopProbing = name.includes(":") || name === "lint" ? latencyProbe.start(`${server.url}/healthz`) : undefined;
    const restMs = await measureMedian((callIndex) => sendRestRequest(...scenario.rest(callIndex)));
    const browserMs = scenario.web &&
      await measureMedian((callIndex) => fetchText(server.url + scenario.web(callIndex)));
    const maxLatencyMs = await stopProbing?.();
    rows[name] = {
      REST: restMs,
      "MCP stdio": await measureOverMcp(stdio) ?? "",
      "MCP HTTP": await measureOverMcp(http) ?? "",
      browser: browserMs ?? "",
      command: scenario.cli
        ? await measureMedian(
          (callIndex) => runWiki([...scenario.cli(callIndex), ...flags], { stdin: pages[callIndex % count].text }),
          5,
        )
        : "",
      "max latency of others": maxLatencyMs ?? "",
    };
  }
  console.table(rows);
}

for (const [index, count] of (sizes.length ? sizes : [100, 10_000, 100_000]).entries()) {
  await measureWiki(Number(count), index === 0);
}
