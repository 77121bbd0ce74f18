import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { quoteValue } from "../../core/mod.ts";
import { createDirectorySource, DEFAULT_MODEL, HuggingFaceClient } from "../../embeddings/models.ts";
import { getEmbeddingProgress } from "../../embeddings/mod.ts";
import { AccessScope } from "../../store/mod.ts";
import { removeModel, setLocalModel, setRemoteModel } from "../../embeddings/index/mod.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { createProgressBar, formatCountWithNoun } from "../terminal.ts";

const HUB_MODEL_NAME_PATTERN = /^\w[\w.-]*\/\w[\w.-]*$/;

export const modelCommand: Command = {
  summary: "Enable or disable semantic search, or show its status",
  args: "[pull|use|off] [NAME]",
  flags: {
    hub: { value: "URL", env: "HF_ENDPOINT", description: "pull: a mirror of Hugging Face" },
    url: { value: "URL", description: "use: an OpenAI-compatible embeddings URL; its key is WIKI_EMBEDDINGS_KEY" },
    "query-prefix": { value: "TEXT", description: "The prefix that the model expects before a query" },
    "passage-prefix": { value: "TEXT", description: "The prefix that the model expects before a passage" },
  },
  examples: [
    `wiki model pull                # ${DEFAULT_MODEL.name}, 24 MB`,
    "wiki model pull ./my-model     # a directory with model.onnx and tokenizer.json",
    "wiki model use all-minilm -url http://localhost:11434/v1/embeddings",
    "wiki model off",
  ],
  async run(context) {
    const [action, name] = context.args;
    if (action !== "use" && context.getString("url")) {
      throw new UsageError("-url applies only to `wiki model use NAME`");
    }
    if (action === "pull") await pullModel(context, name ?? DEFAULT_MODEL.name);
    else if (action === "use") await useRemoteModel(context, name);
    else if (action === "off" && name) throw new UsageError(`unexpected argument ${quoteValue(name)}`);
    else if (action === "off") await removeModel((await context.openWiki()).db);
    else if (action) throw new UsageError(`the action must be pull, use or off, got ${quoteValue(action)}`);
    await printModelStatus(context);
  },
};

async function pullModel(context: CommandContext, name: string): Promise<void> {
  const isDirectory = statSync(name, { throwIfNoEntry: false })?.isDirectory();
  if (!isDirectory && !HUB_MODEL_NAME_PATTERN.test(name)) {
    throw new UsageError(`NAME must be a directory, or OWNER/MODEL on Hugging Face; got ${quoteValue(name)}`);
  }
  const endpoint = parseUrlFlag("hub", context.getString("hub") ?? "https://huggingface.co");
  const { db } = await context.openWiki();
  // The model name is visible to every reader, so store the base name and not the full path.
  if (isDirectory) {
    return await setLocalModel(db, getModelOptions(context, basename(resolve(name))), createDirectorySource(name));
  }
  await using progressBar = createProgressBar(`Downloading ${name} (kB)`);
  const pinnedModel = name === DEFAULT_MODEL.name ? DEFAULT_MODEL : undefined;
  const hub = new HuggingFaceClient(
    endpoint,
    name,
    (bytes, total) => progressBar.update(Math.ceil(bytes / 1000), Math.ceil(total / 1000)),
    pinnedModel?.revision,
  );
  await setLocalModel(
    db,
    getModelOptions(context, name),
    (repositoryPath, targetFile) => hub.downloadFile(repositoryPath, targetFile),
    pinnedModel?.sha256,
  );
}

async function useRemoteModel(context: CommandContext, name: string | undefined): Promise<void> {
  const url = context.getString("url");
  if (!name || !url) throw new UsageError("use needs the model's NAME and its -url");
  const endpoint = parseUrlFlag("url", url);
  await setRemoteModel((await context.openWiki()).db, getModelOptions(context, name), endpoint);
}

function getModelOptions(context: CommandContext, name: string) {
  return {
    name,
    prefixes: { query: context.getString("query-prefix") ?? "", passage: context.getString("passage-prefix") ?? "" },
  };
}

function parseUrlFlag(flag: string, text: string): string {
  const url = URL.parse(text);
  if (url?.username || url?.password) throw new UsageError(`-${flag} must not contain a user name or a password`);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new UsageError(`-${flag} must be an http or https URL, got ${quoteValue(text)}`);
  }
  return url.href;
}

async function printModelStatus(context: CommandContext): Promise<void> {
  const status = getEmbeddingProgress({ db: (await context.openWiki()).db, scope: AccessScope.ALL });
  context.printResult(status ?? { model: null }, () =>
    status
      ? [
        `Semantic search is on, with ${status.model}.`,
        ...status.pending
          ? [`${formatCountWithNoun(status.pending, "page")} to embed by a running server or \`wiki reindex\`.`]
          : [],
        ...status.error ? [`The last attempt failed: ${status.error}`] : [],
      ]
      : "Semantic search is off. `wiki model pull` turns it on.");
}
