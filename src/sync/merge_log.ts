import { mergeTexts } from "../diff/mod.ts";
import { convertLineEndings, getDominantLineEnding } from "../markdown/source_text.ts";
import { splitLogAtAppends } from "../store/mod.ts";
import { mergeIndexPage } from "./merge_index.ts";

/** The text of each entry, by its id. */
type LogEntries = Map<string, string>;

/**
 * Merges two versions of a log without conflicts. An entry that either side removed stays removed. The entries of
 * `theirs` retain their order, and the new entries of `ours` are inserted by timestamp.
 */
export function mergeLog(base: string, ours: string, theirs: string): string {
  if (ours === base || ours === theirs) return theirs;
  if (theirs === base) return ours;
  const [baseLog, ourLog, theirLog] = [base, ours, theirs].map(parseLog);
  mergeEditedEntries(baseLog.entries, ourLog.entries, theirLog.entries);
  const lineEnding = getDominantLineEnding(theirs);
  const addedEntries = [...ourLog.entries].filter(([id]) => !baseLog.entries.has(id) && !theirLog.entries.has(id))
    .map(([id, entry]) => [id, convertLineEndings(entry, lineEnding)]);
  const retainedEntries = [...theirLog.entries].filter(([id]) => ourLog.entries.has(id) || !baseLog.entries.has(id));

  const chunks = [mergePreamble(baseLog.preamble, ourLog.preamble, theirLog.preamble)];
  let addedIndex = 0;
  for (const [id, entry] of retainedEntries) {
    // A log may be out of time order, so an entry that `ours` also has is compared by its index in `ours`.
    const isBeforeEntry = ([newId, newEntry]: string[]) =>
      ourLog.order.has(id) ? ourLog.order.get(newId)! < ourLog.order.get(id)! : isEarlier(newEntry, entry);
    while (addedIndex < addedEntries.length && isBeforeEntry(addedEntries[addedIndex])) {
      chunks.push(addedEntries[addedIndex++][1]);
    }
    chunks.push(entry);
  }

  return chunks.concat(addedEntries.slice(addedIndex).map(([, entry]) => entry))
    .map((chunk, index, all) => index < all.length - 1 && /[^\n]$/.test(chunk) ? chunk + lineEnding : chunk).join("");
}

/** Splits a log into entries. An entry's id is its occurrence number plus its text with normalized line endings. */
function parseLog(text: string): { preamble: string; entries: LogEntries; order: Map<string, number> } {
  // Only appended entries have unique headings. Entries in any other style are merged by line, as the preamble.
  const [preamble, ...chunks] = splitLogAtAppends(text);
  const occurrenceCounts = new Map<string, number>();
  const entries = new Map(chunks.map((chunk) => {
    const normalizedText = chunk.replaceAll("\r\n", "\n").trimEnd();
    occurrenceCounts.set(normalizedText, (occurrenceCounts.get(normalizedText) ?? 0) + 1);
    return [`${occurrenceCounts.get(normalizedText)} ${normalizedText}`, chunk];
  }));
  return { preamble, entries, order: new Map([...entries.keys()].map((id, index) => [id, index])) };
}

/**
 * For each entry whose body both sides edited, replaces the entry in `theirs` with the merge of both edits and removes
 * it from `ours`. If the edits conflict, both entries remain.
 */
function mergeEditedEntries(base: LogEntries, ours: LogEntries, theirs: LogEntries): void {
  const groupByHeading = (entries: LogEntries, isIncluded: (id: string) => boolean) =>
    Map.groupBy(entries.keys().filter(isIncluded), (id) => entries.get(id)!.split(/[\r\n]/, 1)[0]);
  const ourIds = groupByHeading(ours, (id) => !base.has(id) && !theirs.has(id));
  const theirIds = groupByHeading(theirs, (id) => !base.has(id) && !ours.has(id));
  for (const [heading, baseIds] of groupByHeading(base, (id) => !ours.has(id) && !theirs.has(id))) {
    const groups = [baseIds, ourIds.get(heading) ?? [], theirIds.get(heading) ?? []];
    if (groups.some((ids) => ids.length !== 1)) continue;
    const [baseId, ourId, theirId] = groups.flat();
    const merge = mergeTexts(base.get(baseId)!, theirs.get(theirId)!, ours.get(ourId)!);
    if ("conflicts" in merge) continue;
    theirs.set(theirId, merge.text);
    ours.delete(ourId);
  }
}

/**
 * Merges the text before the first entry, which is the whole log if its entries have another format. If both sides
 * appended to it, both additions are preserved.
 */
function mergePreamble(base: string, ours: string, theirs: string): string {
  const merge = base ? mergeTexts(base, theirs, ours) : undefined;
  return merge && "text" in merge ? merge.text : mergeIndexPage(base, ours, theirs);
}

function isEarlier(entry: string, other: string): boolean {
  const getTimestamp = (text: string) => /^## \[([^\s\]]*)/.exec(text)![1];
  return getTimestamp(entry) < getTimestamp(other);
}
