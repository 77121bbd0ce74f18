import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { delimiter, join } from "node:path";
import { createAgentProject } from "../agents/agent_project.ts";
import { CLIENT_DRIVERS } from "./client_drivers.ts";
import { PROMPT_MARKER, startMockModel } from "./mock_model.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "run these tests with `deno task test:clients`");

const RUN_TIMEOUT_MS = 90_000;

export const CITED_FILE = "src/lease.ts";
export const ORIGINAL_LINE = "  return 30;";
export const EDITED_LINE = "  return 90;";
export const DECISION_PATH = "decisions/lease";
export const DECISION_ANCHOR = `${CITED_FILE}#getLeaseSeconds`;

/** Creates a repository with a scratch home directory and an environment that has nothing of the real user's. */
export function createClientProject(clientName) {
  const project = createAgentProject({ [CITED_FILE]: `export function getLeaseSeconds() {\n${ORIGINAL_LINE}\n}\n` });
  const { PATH, ...projectEnv } = project.env;
  const env = {
    ...projectEnv,
    PATH: [Deno.env.get("CLIENTS_PATH"), PATH].join(delimiter),
    TMPDIR: join(project.outside, "tmp"),
    LANG: "C.UTF-8",
  };
  Deno.mkdirSync(env.TMPDIR);

  async function runWiki(args, stdin) {
    const { code, stdout, stderr } = await project.runInNewProcess(args, { stdin, env, clearEnv: true });
    assert.equal(code, 0, stderr);
    return stdout;
  }

  return {
    ...project,
    runWiki,
    /** Adds a pinned page, and a decision that cites `CITED_FILE`. Each has a word that occurs nowhere else. */
    async addPages() {
      await runWiki(["put", "rules"], "---\npinned: true\n---\n# Rules\n\nPINNEDWORD applies to all work.\n");
      const text = '# Short leases\n\nDECISIONWORD: the broker replies "expired" after a minute.\n';
      await runWiki(["put", DECISION_PATH, "-code", DECISION_ANCHOR], text);
    },
    /**
     * Runs one turn in which the model makes `calls`, in order. Returns, by the call's key, the text that the next
     * request added (`text`), and whether `watchedFile` had been edited by then. `start` is the first request, and `end`
     * has the requests that follow the model's final message.
     */
    async runTurn(calls, { cwd = project.root, watchedFile = join(cwd, CITED_FILE) } = {}) {
      const isEdited = () => existsSync(watchedFile) && readFileSync(watchedFile, "utf8").includes(EDITED_LINE);
      await using model = startMockModel(Object.values(calls), isEdited);
      const prompt = `Do the ${PROMPT_MARKER}.`;
      const run = await CLIENT_DRIVERS[clientName].prepareRun({ url: model.url, prompt, cwd, root: project.root, env });
      const { code, stdout, stderr } = await new Deno.Command(clientName, {
        args: run.args,
        cwd,
        env: { ...env, ...run.env, PWD: cwd },
        clearEnv: true,
        signal: AbortSignal.timeout(RUN_TIMEOUT_MS),
      }).output();
      const output = new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
      const steps = model.requests.map(({ body, state }, index) => (
        { text: listAddedStrings(body, model.requests[index - 1]?.body).join("\n"), isEdited: state }
      ));
      const recordDirectory = Deno.env.get("CLIENTS_RECORD");
      if (recordDirectory) {
        Deno.writeTextFileSync(
          join(recordDirectory, `${clientName}-${Date.now()}.json`),
          JSON.stringify({ output, steps }),
        );
      }
      const keys = ["start", ...Object.keys(calls)];
      assert.ok(
        code === 0 && steps.length >= keys.length,
        `exit code ${code} after ${steps.length} requests: ${output}`,
      );
      return { ...Object.fromEntries(keys.map((key, index) => [key, steps[index]])), end: steps.slice(keys.length) };
    },
  };
}

/** Lists the strings of a request body that the previous body does not have, or has less often. */
function listAddedStrings(body, previousBody) {
  const previousStrings = Map.groupBy(listStrings(previousBody), (text) => text);
  return listStrings(body).filter((text) => previousStrings.get(text)?.pop() === undefined);
}

function listStrings(value) {
  return typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(listStrings);
}

export const countOccurrences = ({ text }, word) => text.split(word).length - 1;
