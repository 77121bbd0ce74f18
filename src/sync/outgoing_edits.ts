import { encodeText, getPathKey, isWithinPrefix } from "../core/mod.ts";
import {
  type ChangeRecord,
  findFileBytes,
  findRevisionBytes,
  getLastSeq,
  queryChanges,
  type ScopedDatabase,
} from "../store/mod.ts";
import type { SyncContext } from "./apply_changes.ts";
import { resolveReplicaFileName } from "./path_mapping.ts";
import { PURGED_CONTENT_SKIP_REASON } from "./report.ts";
import { findMergeBase, isBasePurged, type MergeBase } from "./state/bases.ts";
import { readReplicaProgress, type Replica } from "./state/replicas.ts";
import { findStoredEntry, toFileKey, type WikiPathRef } from "./state/stored_entries.ts";

/** The effect of one wiki change on one file of a replica. */
export interface OutgoingEdit {
  /** The change whose author and comment the edit is attributed to. */
  change: ChangeRecord;
  pathRef: WikiPathRef;
  name: string;
  /** The replica's version of the file before any of the listed edits. */
  base?: MergeBase;
  /** Absent for a deletion. `readBytes` returns undefined for purged content, in which case a later edit follows. */
  content?: { sha256: string; readBytes(): Uint8Array | undefined };
}

type EditStep = Pick<OutgoingEdit, "change" | "pathRef" | "content">;

/** Lists the edits that update the replica to change `seq`, oldest first. Some may be no-ops. */
export function listOutgoingEdits(
  { wiki, replica, writer, report }: SyncContext,
): { edits: OutgoingEdit[]; seq: number } {
  const { db } = wiki;
  const view = { db, scope: writer.scope };
  return db.runInSnapshot(() => {
    const { sent_seq, bound_seq } = readReplicaProgress(db, replica);
    const steps = queryChanges(view, { prefix: replica.prefix, since: sent_seq }, -1)
      .flatMap((change) => listEditSteps(view, change)).filter(({ pathRef }) =>
        isWithinPrefix(pathRef.path, replica.prefix)
      );
    const stepsByFile = Map.groupBy(steps, ({ pathRef }) => `${pathRef.kind} ${toFileKey(pathRef)}`);
    // Attributes a rename from the replica to the preceding wiki edit, which has no step of its own at the new path.
    const ownWritesByPageId = Map.groupBy(
      steps.map(({ change }) => change).filter(({ via }) => via !== replica.kind),
      ({ page_id }) => page_id,
    );
    const getAttributedChange = (change: ChangeRecord) =>
      change.via === replica.kind && change.page_id &&
        ownWritesByPageId.get(change.page_id)?.findLast(({ seq }) => seq < change.seq) || change;
    const edits = [...stepsByFile.values()].flatMap((history) => {
      const base = findMergeBase(db, replica.id, history[0].pathRef);
      // Skips the deletion, since the synced file is the only remaining copy of the lines that were not purged.
      if (
        replica.kind === "sync" && !replica.isAuthoritative && base && !history.at(-1)!.content &&
        isBasePurged(db, base)
      ) {
        report.addSkip(base.name, PURGED_CONTENT_SKIP_REASON);
        return [];
      }
      return collapseSupersededSteps(view, replica, history, Math.max(bound_seq, base?.seq ?? 0)).flatMap((step) => {
        const name = resolveReplicaFileName(db, replica, step.pathRef, base);
        if (typeof name === "string") return { ...step, change: getAttributedChange(step.change), name, base };
        if (step.content && history.at(-1)!.content) report.addSkip(step.pathRef.path, name, step.change.seq);
        return [];
      });
    });
    return { edits: edits.sort((a, b) => a.change.seq - b.change.seq), seq: getLastSeq(db) };
  });
}

/** Like `listOutgoingEdits`, but lists only each file's last edit, and only if that changes the file. */
export function listNetOutgoingEdits(context: SyncContext): { edits: OutgoingEdit[]; seq: number } {
  const { edits, seq } = listOutgoingEdits(context);
  const lastEdits = new Map(edits.map((edit) => [toFileKey(edit.pathRef), edit]));
  return { edits: [...lastEdits.values().filter(isDifferentFromBase)], seq };
}

export function isDifferentFromBase({ base, content, name }: OutgoingEdit): boolean {
  return base?.sha256 !== content?.sha256 || (!!base && base.name !== name);
}

function listEditSteps(view: ScopedDatabase, change: ChangeRecord): EditStep[] {
  const { op, path, from_path, sha256, after_id } = change;
  const kind = op === "file" || op === "log" ? op : "page";
  const readBytes = () => kind === "page" ? findRevisionBytes(view.db, after_id!) : findFileBytes(view, path, sha256!);
  const step: EditStep = { change, pathRef: { kind, path }, content: sha256 ? { sha256, readBytes } : undefined };
  const isMove = from_path !== null && getPathKey(from_path) !== getPathKey(path);
  return isMove ? [{ change, pathRef: { kind, path: from_path } }, step] : [step];
}

/**
 * Collapses the steps that predate the replica's version (up to `baseSeq`, or up to the last step from the replica)
 * into the last of them, since sending the earlier ones would revert that version. The collapsed step is attributed to
 * the last change that did not originate in the replica. A log has no revisions, so its current text is sent.
 */
function collapseSupersededSteps(
  view: ScopedDatabase,
  { kind }: Replica,
  history: EditStep[],
  baseSeq: number,
): EditStep[] {
  const { pathRef } = history[0];
  const isLog = pathRef.kind === "log";
  const lastSupersededIndex = history.findLastIndex(({ change }) =>
    isLog || change.seq <= baseSeq || change.via === kind
  );
  if (lastSupersededIndex < 0) return history;
  const { change } = history.slice(0, lastSupersededIndex + 1).findLast(({ change }) => change.via !== kind) ??
    history[lastSupersededIndex];
  if (!isLog) return [{ ...history[lastSupersededIndex], change }, ...history.slice(lastSupersededIndex + 1)];
  const log = findStoredEntry(view, pathRef);
  const content = log?.kind === "log" ? { sha256: log.sha256, readBytes: () => encodeText(log.text) } : undefined;
  return [{ change, pathRef, content }];
}
