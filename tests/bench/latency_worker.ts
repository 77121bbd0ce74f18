// A second HTTP client. It runs in a worker so that the main client's CPU time is not measured as latency.
// Post a URL to start polling it. Post null to stop and to receive the maximum latency in milliseconds.

let url;
self.onmessage = async ({ data }) => {
  url = data;
  if (!url) return;
  let maxLatencyMs = 0;
  while (url) {
    const start = performance.now();
    await (await fetch(url)).text();
    maxLatencyMs = Math.max(maxLatencyMs, performance.now() - start);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  self.postMessage(maxLatencyMs);
};
