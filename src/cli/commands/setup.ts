import { homedir } from "node:os";
import { isAbsolute, relative, resolve } from "node:path";
import { AGENT_CLIENTS, type AgentClient, getAgentClient } from "../../agents/mod.ts";
import { findProjectRoot, PROGRAM_NAME, ProjectSetup, type SetupChange } from "../../agents/setup.ts";
import { quoteShellArgument } from "../../core/mod.ts";
import { findGitRoot } from "../../git/mod.ts";
import { findImportSources, type ImportSource } from "../../importers/mod.ts";
import { PAGES_DIRECTORY } from "../../repository/mod.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { SERVER_FLAGS } from "../flag_tables.ts";
import { rethrowAsUsageError } from "../flags.ts";
import { getProgramCommand, isOnPath } from "../program_command.ts";
import { findRecallScope, startCommitIndexing } from "../recall_updates.ts";
import { formatCountWithNoun } from "../terminal.ts";
import { getAgentDirectories } from "../user_directories.ts";
import { runUserSetup } from "../user_setup.ts";
import { MODE_FLAGS, WikiSetup } from "../wiki_setup.ts";

const ACTION_LABELS = { create: "Created", update: "Updated", delete: "Deleted" };
const IMPORT_SOURCE_LABELS: Record<ImportSource["kind"], string> = {
  decisions: "Decision records",
  claude_rules: "Claude Code rules",
  cursor_rules: "Cursor rules",
  copilot_instructions: "Copilot instructions",
  claude_memory: "Claude Code's memory",
  knowledge_bundle: "An Open Knowledge Format bundle",
};
const CLIENT_NAMES = AGENT_CLIENTS.map(({ name }) => name).join(", ");
const PATH_WARNING =
  `Warning: \`${PROGRAM_NAME}\` is not on PATH, and the settings run it by that name. The server and the hooks ` +
  "will not start until you install it (`deno task install` in whywiki's directory) or add its directory to PATH.";

/** What a run of setup reports besides the changed files. */
interface SetupOutcome {
  /** Additional fields of the JSON result. */
  fields?: object;
  /** Sentences on what happened and what to do next. */
  notes: string[];
}

interface SetupReport extends SetupOutcome {
  root: string;
  clients: AgentClient[];
  changes: SetupChange[];
  /** The files that have the user's changes. */
  kept?: string[];
}

export const setupCommand: Command = {
  summary: `Create the project's wiki, and add the server, skills and hooks for ${CLIENT_NAMES}`,
  args: "[CLIENT]",
  flags: {
    ...MODE_FLAGS,
    user: { description: "Install a plugin that serves every repository with a wiki; no project is changed" },
    "dry-run": { description: "Print the changes without applying them" },
    remove: { description: "Remove what setup added; no page is deleted" },
    transcripts: {
      description: "Import this repository's agent conversations, now and as they grow, for your own searches",
    },
    tools: SERVER_FLAGS.tools,
  },
  examples: [
    "wiki setup                 # for the clients that the project uses",
    "wiki setup claude -user    # once, for every repository",
    "wiki setup claude -private",
    "wiki setup codex -dry-run",
    "wiki setup cursor -remote https://wiki.example.com",
    "wiki setup claude -remove",
  ],
  async run(context) {
    const [clientName] = context.args;
    const client = clientName === undefined ? undefined : rethrowAsUsageError(() => getAgentClient(clientName));
    const isDryRun = context.flags["dry-run"] === true;
    const { root, clients, fields, changes, kept = [], notes }: SetupReport = context.flags.user
      ? { ...runUserSetup(context, client), clients: [client!], fields: { user: true } }
      : await runProjectSetup(context, client);
    if (context.flags.user && !context.flags.remove && !isOnPath(PROGRAM_NAME)) notes.push(PATH_WARNING);
    context.printResult({
      client: client?.name,
      clients: clients.map(({ name }) => name),
      root,
      ...fields,
      dry_run: isDryRun,
      changes,
      kept,
      notes,
    }, () => [
      `${clients.map(({ title }) => title).join(", ") || "The wiki"} in ${root}`,
      ...changes.map(({ file, action, diff }) =>
        isDryRun
          ? `Would ${action} ${file}${file.endsWith("SKILL.md") ? "" : `\n${diff}`}`
          : `${ACTION_LABELS[action]} ${file}`
      ),
      ...kept.map((file) => `Kept ${file}, which has your changes`),
      ...changes.length ? [] : ["No file needs to change."],
      ...notes.length ? ["", ...notes] : [],
    ]);
  },
};

async function runProjectSetup(context: CommandContext, client?: AgentClient): Promise<SetupReport> {
  const project = new ProjectSetup(rethrowAsUsageError(() => findProjectRoot(Deno.cwd(), homedir())));
  const outcome = context.flags.remove
    ? removeSetup(context, project, client)
    : await addSetup(context, project, client);
  const isDryRun = context.flags["dry-run"] === true;
  if (!isDryRun) outcome.notes.push(...await applyTranscriptChoice(context, project));
  const { root, clients, userModifiedFiles } = project;
  return {
    ...outcome,
    root,
    clients,
    kept: userModifiedFiles,
    changes: project.listChanges({ includeDiff: isDryRun }),
  };
}

async function addSetup(context: CommandContext, project: ProjectSetup, client?: AgentClient): Promise<SetupOutcome> {
  const wikiSetup = await WikiSetup.plan(context, project);
  const { mode, ...flags } = wikiSetup.settings;
  const isInRepository = findGitRoot(project.root) !== undefined;
  if (context.flags.transcripts && !isInRepository) throw new UsageError("-transcripts needs a git repository");
  project.addClients(client, {
    fixedCommand: isInRepository
      ? undefined
      : { program: getProgramCommand(), flags: { repo: project.root, ...flags } },
    tools: context.getString("tools") && context.policy.tools,
    isRemote: mode === "remote",
  });
  await wikiSetup.stageFiles();
  if (!context.flags["dry-run"]) {
    project.apply();
    await wikiSetup.apply();
    await startCommitIndexing(context);
  }
  const importable = (await findImportSources(project.root, getAgentDirectories().claude))
    .map((source) => ({ ...source, command: formatImportCommand(project.root, source) }));
  return {
    fields: { ...wikiSetup.fields, importable },
    notes: [
      ...await wikiSetup.listNotes(),
      ...listImportNotes(importable, mode === "remote"),
      ...listNextSteps(project, isInRepository),
    ],
  };
}

/** Returns the command that imports `source` from the working directory. */
function formatImportCommand(root: string, { directory, prefix }: ImportSource): string {
  const path = isAbsolute(directory) ? directory : relative(Deno.cwd(), resolve(root, directory)) || ".";
  return [PROGRAM_NAME, "import", path.replace(/^-/, "./-"), "-prefix", prefix].map(quoteShellArgument).join(" ");
}

function listImportNotes(sources: (ImportSource & { command: string })[], isRemote: boolean): string[] {
  if (!sources.length) return [];
  return [
    `Found notes to import${isRemote ? " (outside personal/, run these on the server, with its -data)" : ""}:`,
    ...sources.map(({ kind, count, command }) =>
      `  ${IMPORT_SOURCE_LABELS[kind]} (${formatCountWithNoun(count, "file")}): ${command}`
    ),
  ];
}

function listNextSteps(project: ProjectSetup, isPortable: boolean): string[] {
  if (!project.clients.length) {
    return [
      `No agent client was detected. Connect one with \`wiki setup CLIENT\`, where CLIENT is one of ${CLIENT_NAMES}.`,
    ];
  }
  const hasChanges = project.listChanges({ includeDiff: false }).length > 0;
  return [
    ...isPortable ? [] : ["The settings contain absolute paths on this machine."],
    ...isPortable && !isOnPath(PROGRAM_NAME) ? [PATH_WARNING] : [],
    ...hasChanges ? project.clients.map(({ nextStep }) => nextStep) : [],
  ];
}

/** Turns the import of transcripts on or off. Without the flag it stays as it is, unless every client is removed. */
async function applyTranscriptChoice(context: CommandContext, project: ProjectSetup): Promise<string[]> {
  const isEnabled = context.flags.remove && !project.hasClients ? false : context.flags.transcripts;
  const scope = findRecallScope(context);
  if (isEnabled === undefined || !scope) return [];
  const { importTranscripts, setAutoImport } = await import("../../recall/transcripts/import_transcripts.ts");
  await setAutoImport(scope, isEnabled === true);
  if (!isEnabled) return [];
  const { formatImportReport } = await import("./transcripts.ts");
  return formatImportReport(await importTranscripts(scope, getAgentDirectories()));
}

function removeSetup(context: CommandContext, project: ProjectSetup, client?: AgentClient): SetupOutcome {
  const modeFlag = [...Object.keys(MODE_FLAGS), "transcripts"].find((name) => context.flags[name]);
  if (modeFlag) throw new UsageError(`-remove contradicts -${modeFlag}`);
  project.removeClients(client);
  if (!project.hasClients) project.removeWikiFiles();
  if (!context.flags["dry-run"]) project.apply();
  return { notes: [`No page was deleted, from ${PAGES_DIRECTORY}/ or from a store.`] };
}
