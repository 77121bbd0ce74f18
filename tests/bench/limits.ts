// Measures the CPU time of operations on pathological pages of increasing size.
// Usage: deno run -A tests/bench/limits.ts [KB,KB...] [SHAPE...]
import process from "node:process";
import { SeededRandom } from "../faults/support.ts";
import { openTestWiki } from "../support/wiki.ts";

const random = new SeededRandom(1);

/** Each function returns the fragment of a page at `index`. */
const SHAPES = {
  prose: () => `${random.nextText(50)}\n`,
  links: (index) => `[[page ${index}]]\n`,
  headings: (index) => `# h${index}\n`,
  duplicate_headings: () => "# a\n",
  words: (index) => `w${index.toString(36)}z `,
  word: () => "a",
  lines: (index) => `${index % 3}\n`,
  brackets: () => "[a](",
  emphasis: () => "*a **b ",
  quotes: (index) => index % 2000 ? "> " : "a\n",
  lists: (index) => `${"  ".repeat(index % 50)}- a\n`,
  table: (index) => index ? "|a\n" : `${"|a".repeat(500)}\n${"|-".repeat(500)}\n`,
  backticks: (index) => `${"`".repeat(1 + index % 300)} [ `,
  comments: () => "<!-- <a b='",
  spaces: (index) => index ? " " : "a",
  invisible: () => "a\u200b\u202e",
  tags: (index) => index ? `, t${index}${index % 20_000 ? "" : "]\n---\n"}` : "---\ntags: [t",
};

function createPage(shape, bytes) {
  let text = "";
  for (let index = 0; text.length < bytes; index++) text += SHAPES[shape](index);
  return text;
}

const toMilliseconds = ({ user, system }) => (user + system) / 1000;

/** Returns the total CPU time of `step` and its longest event-loop stall. CPU time varies less under load. */
async function measureCpuTime(step) {
  const start = toMilliseconds(process.cpuUsage());
  let [last, maxStall] = [toMilliseconds(process.threadCpuUsage()), 0];
  const sampleStall = () => {
    const now = toMilliseconds(process.threadCpuUsage());
    [last, maxStall] = [now, Math.max(maxStall, now - last)];
  };
  const timer = setInterval(sampleStall, 5);
  const response = await step();
  await response.bytes();
  clearInterval(timer);
  sampleStall();
  const cost = toMilliseconds(process.cpuUsage()) - start;
  return `${Math.round(cost)}/${Math.round(maxStall)}${response.ok ? "" : ` (${response.status})`}`;
}

async function measureOperations(text) {
  await using wiki = await openTestWiki({ policy: { hasManyClients: true } });
  const createRequestStep = (method, url, body) => () =>
    wiki.fetch(`/api/v1${url}`, { method, body: JSON.stringify(body) });
  const reversed = text.split("\n").reverse().join("\n");
  const steps = {
    write: createRequestStep("PUT", "/pages/p", { content: text }),
    render: () => wiki.fetch("/w/p"),
    outline: createRequestStep("GET", "/pages/p?format=outline"),
    search: createRequestStep("GET", "/search?q=a+page"),
    rewrite: createRequestStep("PUT", "/pages/p", { content: `${reversed}\nend\n` }),
    diff: createRequestStep("GET", "/diff?path=p"),
    merge: createRequestStep("PUT", "/pages/p", { content: `start\n${text}`, base_rev: 1, merge: true }),
    blame: createRequestStep("GET", "/blame?path=p"),
    move: createRequestStep("POST", "/move?path=p", { to: "q" }),
  };
  const costs = {};
  for (const [name, step] of Object.entries(steps)) costs[name] = await measureCpuTime(step);
  return costs;
}

// The middle size is the largest that is parsed on the main thread.
const [sizes = "39,390,3900", ...shapes] = Deno.args;
await measureOperations(createPage("prose", 10_000));
console.log("CPU milliseconds: total/longest event-loop stall");
for (const shape of shapes.length ? shapes : Object.keys(SHAPES)) {
  for (const kilobytes of sizes.split(",")) {
    const costs = Object.entries(await measureOperations(createPage(shape, kilobytes * 1000)));
    console.log(`${shape} ${kilobytes} KB: ${costs.map((cost) => cost.join(" ")).join(", ")}`);
  }
}
Deno.exit();
