import assert from "node:assert/strict";
import { mkdtempSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { runWiki, startServer } from "../support/processes.ts";
import { createRestClient, SeededRandom, verifyDataDirectory } from "./support.ts";

const MAX_FREE_BYTES = 64 * 2 ** 20;

/**
 * Repeatedly fills the small file system of `directory` while a server writes to it, leaving little or no free space.
 */
export async function fillDisk(directory, seed, roundCount = 20) {
  const getFreeBytes = () => statfsSync(directory).bavail * statfsSync(directory).bsize;
  assert.ok(getFreeBytes() <= MAX_FREE_BYTES, `${directory} must be on a file system with at most 64 MB free`);
  const root = mkdtempSync(`${directory}/whywiki-`);
  using _cleanup = { [Symbol.dispose]: () => rmSync(root, { recursive: true }) };
  const dataDirectory = `${root}/data`;
  const fillerFile = `${root}/filler`;
  const random = new SeededRandom(seed);
  const texts = {};
  await using server = await startServer(["-data", dataDirectory]);
  const sendRequest = createRestClient(server);
  let acknowledgedCount = 0;
  const writeRandomPage = async () => {
    const [path, content] = [`p${random.nextInteger(10)}`, random.nextText(3000)];
    await sendRequest(`PUT /pages/${path}`, { content });
    texts[path] = content;
    acknowledgedCount++;
  };
  await writeRandomPage();
  for (let round = 0; round < roundCount; round++) {
    writeFileSync(fillerFile, new Uint8Array(getFreeBytes() - random.pickItem([0, random.nextInteger(500_000)])));
    await assert.rejects(async () => {
      while (true) await writeRandomPage();
    }, { code: "storage", message: /disk is full/ });
    for (const [path, text] of Object.entries(texts)) {
      assert.equal((await sendRequest(`GET /pages/${path}`)).content, text);
    }
    const { code, stderr } = await runWiki(["backup", `${root}/copy.db`, "-data", dataDirectory]);
    assert.ok(code === 1 && /disk is full|no space/i.test(stderr), stderr);
    rmSync(fillerFile);
    await writeRandomPage();
    await verifyDataDirectory(dataDirectory, [], (actual) => assert.deepEqual(actual, texts));
  }
  return { roundCount, acknowledgedCount };
}
