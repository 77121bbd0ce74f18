import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createTempDirectory, startServer } from "../support/processes.ts";
import { createRestClient, runWikiSuccessfully, SeededRandom, verifyDataDirectory } from "./support.ts";

const LITESTREAM = Deno.env.get("LITESTREAM");

Deno.test(
  "Litestream restores a wiki whose data directory was deleted (needs LITESTREAM)",
  { ignore: !LITESTREAM },
  async () => {
    using tempDirectory = createTempDirectory();
    const dataDirectory = `${tempDirectory.path}/data`;
    const restored = `${tempDirectory.path}/restored`;
    const replica = `file://${tempDirectory.path}/replica`;
    const spawnLitestream = (...args) => new Deno.Command(LITESTREAM, { args, stdout: "null" }).spawn();
    await using server = await startServer(["-data", dataDirectory]);
    await using replication = spawnLitestream("replicate", `${dataDirectory}/wiki.db`, replica);
    while (!existsSync(`${tempDirectory.path}/replica`)) await sleep(50);

    const [random, texts, addresses] = [new SeededRandom(1), {}, []];
    for (let index = 0; index < 500; index++) {
      const [path, text] = [`p${random.nextInteger(50)}`, random.nextText()];
      const { rev } = await createRestClient(server)(`PUT /pages/${path}`, { content: texts[path] = text });
      addresses.push({ path, rev, text });
    }
    await runWikiSuccessfully(["verify", "-data", dataDirectory]);
    server.child.kill("SIGKILL");
    // On SIGTERM, Litestream replicates the remaining changes before it exits.
    replication.kill("SIGTERM");
    await replication.status;
    Deno.removeSync(dataDirectory, { recursive: true });

    assert.ok((await spawnLitestream("restore", "-o", `${restored}/wiki.db`, replica).status).success);
    await verifyDataDirectory(restored, addresses, (actual) => assert.deepEqual(actual, texts));
  },
);
