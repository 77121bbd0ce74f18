// Compares the rate of repeated reads with that of a bare Deno.serve that returns the same bytes. It needs wrk.
// Usage: deno run -A tests/bench/http_rate.ts MARKDOWN_FILE

import { createTempDirectory, startServer } from "../support/processes.ts";

async function measureRequestRate(url) {
  const { stdout } = await new Deno.Command("wrk", { args: ["-t1", "-c16", "-d5s", url] }).output();
  const report = new TextDecoder().decode(stdout);
  if (report.includes("Non-2xx")) throw new Error(report);
  return Math.round(/Requests\/sec:\s+(\S+)/.exec(report)[1]);
}

using directory = createTempDirectory();
await using server = await startServer(["-data", directory.path]);
const url = `${server.url}/api/v1/pages/page`;
const body = JSON.stringify({ content: Deno.readTextFileSync(Deno.args[0]) });
await (await fetch(url, { method: "PUT", body })).bytes();
const response = await fetch(url);
const [bytes, headers] = [await response.bytes(), { "content-type": response.headers.get("content-type") }];
await using baselineServer = Deno.serve(
  { hostname: "127.0.0.1", port: 0, onListen() {} },
  () => new Response(bytes, { headers }),
);
console.log({
  bytes: bytes.length,
  bare: await measureRequestRate(`http://127.0.0.1:${baselineServer.addr.port}`),
  wiki: await measureRequestRate(url),
});
