import { join } from "node:path";
import type { OperationContext } from "../operations/dispatch.ts";
import type { ContextPage } from "../operations/get_context.ts";
import { FUNCTION_WORDS, GENERIC_WORDS, STOP_WORDS } from "../search/analysis/common_words.ts";

// Most prompts continue a task. This file recognizes them without loading the analyzer or opening the wiki.

export interface PromptRequest {
  prompt: string;
  /** The client's session id. That conversation is never recalled. */
  conversation?: string;
  /** The directory of this context window's state. Without it, every prompt counts as the first. */
  stateDirectory?: string;
  openWiki(): Promise<OperationContext>;
  /** Records that the source `id` is being sent. Returns false if this context window already has it. */
  markSent(id: string, page?: ContextPage): boolean;
  /** Starts to index the remaining commits in the background. */
  startIndexing?(): Promise<void>;
  /** Aborts the citation checks. */
  signal?: AbortSignal;
}

const STATE_FILE = "task";
/** A later prompt is a new task if this many of its topic words, and this share of them, are in no recent prompt. */
const NEW_TASK_WORDS = { minCount: 3, minShare: 2 / 3 };
const MAX_RECENT_WORDS = 300;
const MAX_SCANNED_CHARS = 20_000;
/** Words that agree in this many characters count as forms of one word. */
const STEM_CHARS = 6;
/** The start of a reply to the agent, or of an addition to its task. */
const FOLLOW_UP_START = /^\W*(?:also|and|but|instead|it|no|nope|same|still|that|yes)\b/i;
/** Claude Code submits the result of a background task or a teammate's message as a prompt. */
const CLIENT_MESSAGE_START = /^\s*<[a-z]+-(?:notification|message)\b/;
/** Two characters of Chinese, Japanese or Korean, or a word of another script. */
const WORD_PATTERN = /[\u3040-\u9fff\uac00-\ud7af]{2}|[\w\u00c0-\u1fff]{2,}/g;

/** Returns the sources that bear on the first prompt of a context window, or on a new task. It is usually "". */
export async function recallForPrompt(request: PromptRequest): Promise<string> {
  const { prompt, conversation, stateDirectory, signal } = request;
  if (CLIENT_MESSAGE_START.test(prompt)) return "";
  const words = hashTopicWords(prompt);
  if (!words.size) return "";
  const recentWords = readRecentWords(stateDirectory);
  const saveWords = () => writeRecentWords(stateDirectory, [...recentWords.difference(words), ...words]);
  if (recentWords.size && !isNewTask(prompt, words, recentWords)) {
    saveWords();
    return "";
  }
  const context = await request.openWiki();
  const { recallSources } = await import("../operations/recall_sources.ts");
  const checkout = await context.policy.openCheckout?.();
  if (checkout && signal) checkout.signal = signal;
  const sources = await recallSources(context, prompt, conversation);
  // Without the saved words, the next prompt searches again, by when the index may be complete.
  if (sources.isComplete) saveWords();
  else await request.startIndexing?.();
  if (!sources.pages.length && !sources.records.length) return "";
  return (await import("./format_recall.ts")).formatRecalledSources(sources, request.markSent);
}

function isNewTask(prompt: string, words: Set<string>, recentWords: Set<string>): boolean {
  const newWordCount = words.difference(recentWords).size;
  return !FOLLOW_UP_START.test(prompt) &&
    newWordCount >= Math.max(NEW_TASK_WORDS.minCount, NEW_TASK_WORDS.minShare * words.size);
}

/** Returns a hash of the stem of each word of `prompt` that is not a common word, so that the cache holds no text. */
function hashTopicWords(prompt: string): Set<string> {
  const commonWords = new Set(`${Object.values(STOP_WORDS).join(" ")} ${FUNCTION_WORDS} ${GENERIC_WORDS}`.split(/\s+/));
  const hashes = new Set<string>();
  for (const [word] of prompt.slice(0, MAX_SCANNED_CHARS).toLowerCase().matchAll(WORD_PATTERN)) {
    const root = word.replace(/(?<=...)(?:ing|ed|es|e|s)$/, "");
    if ([word, root, `${root}e`].some((form) => commonWords.has(form))) continue;
    const hash = [...root.slice(0, STEM_CHARS)].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 65521, 0);
    hashes.add(hash.toString(36));
  }
  return hashes;
}

function readRecentWords(stateDirectory?: string): Set<string> {
  try {
    return new Set(stateDirectory && Deno.readTextFileSync(join(stateDirectory, STATE_FILE)).match(/\w+/g));
  } catch {
    return new Set();
  }
}

function writeRecentWords(stateDirectory: string | undefined, words: string[]): void {
  if (!stateDirectory) return;
  try {
    Deno.mkdirSync(stateDirectory, { recursive: true, mode: 0o700 });
    Deno.writeTextFileSync(join(stateDirectory, STATE_FILE), words.slice(-MAX_RECENT_WORDS).join(" "));
  } catch {
    // If the cache is not writable, the next prompt counts as the first.
  }
}
