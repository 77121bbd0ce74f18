import { embedPages, setRemoteModel } from "../../src/embeddings/index/mod.ts";
import { startMockServer } from "../support/mock_server.ts";
import { getPaths, openTestWiki } from "../support/wiki.ts";

/** Each group of synonyms is one dimension of the mock model. */
const SYNONYM_GROUPS = [
  ["invoice", "bill"],
  ["cat", "kitten"],
  ["retry", "flaky"],
  ["river", "stream"],
  ["build"],
  ["cup"],
];

/**
 * Starts a mock embeddings server whose vectors count the words of each synonym group. `embeddedTexts` records its
 * inputs. A test may set `interceptRequest(input)` to delay a response or to return a different one.
 */
export function startEmbeddingsServer() {
  const server = startMockServer(async (_, request) => {
    const { input } = await request.json();
    const interceptedResponse = await server.interceptRequest?.(input);
    if (interceptedResponse) return interceptedResponse;
    server.embeddedTexts.push(...input);
    const data = input.map((text, index) => {
      const words = text.toLowerCase().split(/[^a-z]+/);
      const counts = SYNONYM_GROUPS.map((group) => words.filter((word) => group.includes(word)).length);
      return { index, embedding: [0.01, ...counts] };
    });
    return Response.json({ data: data.reverse() });
  });
  server.embeddedTexts = [];
  return server;
}

/** Creates a wiki with `pages`, a record of text by path, and embeds them with the mock model. */
export async function createEmbeddedWiki(pages, options) {
  const fixture = await openTestWiki(options);
  const { db } = fixture.wiki;
  const modelServer = startEmbeddingsServer();
  const setModel = (name) => setRemoteModel(db, { name, prefixes: { query: "", passage: "" } }, modelServer.url);
  const search = (query, parameters = {}, init) =>
    fixture.rest(`GET /search?${new URLSearchParams({ q: query, ...parameters })}`, undefined, init);
  for (const [path, text] of Object.entries(pages)) await fixture.put(path, text);
  await setModel("synonyms");
  await embedPages(db);
  modelServer.embeddedTexts.length = 0;
  return {
    ...fixture,
    db,
    modelServer,
    setModel,
    search,
    embedPages: () => embedPages(db),
    findPaths: async (...args) => getPaths((await search(...args)).hits),
    getProgress: async () => (await fixture.rest("GET /healthz")).embedding,
    async [Symbol.asyncDispose]() {
      await modelServer[Symbol.asyncDispose]();
      await fixture[Symbol.asyncDispose]();
    },
  };
}
