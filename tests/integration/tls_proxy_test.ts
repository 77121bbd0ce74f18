import assert from "node:assert/strict";
import { clickButton, defineBrowserTest, findExecutable } from "../browser/chromium.ts";
import { openEditor, savePage, signInWithToken } from "../browser/page_actions.ts";
import { createTempDirectory } from "../support/processes.ts";
import { startWebServer } from "../web/web_server.ts";

/** The proxy's certificate is issued by its own temporary authority. */
const CONTEXT_OPTIONS = { ignoreHTTPSErrors: true };

function findFreePort() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** Starts Caddy on loopback as a TLS proxy for `upstreamUrl`. `proxyDirectives` configure its `reverse_proxy`. */
async function startTlsProxy(upstreamUrl, proxyDirectives) {
  const caddyPath = findExecutable(["caddy"]);
  assert.ok(caddyPath, "there is no caddy on PATH");
  const directory = createTempDirectory();
  const url = `https://127.0.0.1:${findFreePort()}`;
  Deno.writeTextFileSync(
    `${directory.path}/Caddyfile`,
    `{
      admin off
      auto_https disable_redirects
      skip_install_trust
    }
    ${url} {
      bind 127.0.0.1
      tls internal
      reverse_proxy ${upstreamUrl} {
        ${proxyDirectives}
      }
    }`,
  );
  const child = new Deno.Command(caddyPath, {
    args: ["run"],
    cwd: directory.path,
    env: { HOME: directory.path, XDG_DATA_HOME: directory.path, XDG_CONFIG_HOME: directory.path },
    stdout: "null",
    stderr: "piped",
  }).spawn();
  let log = "";
  await new Promise((resolve, reject) =>
    child.stderr.pipeThrough(new TextDecoderStream()).pipeTo(
      new WritableStream({
        write(chunk) {
          log += chunk;
          if (log.includes("serving initial configuration") && log.includes("certificate obtained")) resolve();
        },
        close: () => reject(new Error(log)),
      }),
    )
  );
  return {
    url,
    async [Symbol.asyncDispose]() {
      await child[Symbol.asyncDispose]();
      directory[Symbol.dispose]();
    },
  };
}

for (const [hostHandling, directives] of [["forwards", ""], ["rewrites", "header_up Host {upstream_hostport}"]]) {
  defineBrowserTest(`behind a TLS proxy that ${hostHandling} Host`, async (runStep) => {
    await using server = await startWebServer({ tokens: "tok-ann ann write\n" });
    await using proxy = await startTlsProxy(server.url, directives);
    await server.put("private", "For members.");
    const signIn = async (page, path) => {
      await page.goto(proxy.url + path);
      await signInWithToken(page, "tok-ann");
    };

    await runStep("a signed-in user saves a page under their name", async (page) => {
      await signIn(page, "/");
      await openEditor(page, `${proxy.url}/new?path=proxied`, "text");
      await savePage(page, "Saved as revision 1");
      assert.deepEqual([page.url(), (await server.get("proxied")).author], [`${proxy.url}/w/proxied`, "ann"]);
    }, CONTEXT_OPTIONS);

    await runStep("the token and last-visit cookies are Secure", async (page) => {
      await signIn(page, "/review");
      assert.deepEqual((await page.context().cookies()).map(({ secure }) => secure), [true, true]);
    }, CONTEXT_OPTIONS);

    await runStep("Back after sign-out shows the sign-in form", async (page) => {
      await signIn(page, "/w/private");
      await clickButton(page, "Sign out");
      await page.getByLabel("Token").waitFor();
      await page.goBack();
      assert.deepEqual(await page.getByRole("heading", { level: 1 }).allInnerTexts(), ["Sign in"]);
    }, CONTEXT_OPTIONS);
  });
}
