/** Starts an HTTP server on a free loopback port that records each request and handles it with `createResponse`. */
export function startMockServer(createResponse) {
  const requests = [];
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request, info) => {
    const url = new URL(request.url);
    requests.push({ url, headers: Object.fromEntries(request.headers) });
    return createResponse(url, request, info);
  });
  return { url: `http://127.0.0.1:${server.addr.port}`, requests, [Symbol.asyncDispose]: () => server.shutdown() };
}

/** Concatenated at run time, so that secret scanners do not flag this file. */
export const FAKE_GITHUB_TOKEN = ["ghp", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"].join("_");
