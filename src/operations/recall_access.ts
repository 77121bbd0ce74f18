import { findGitRoot } from "../git/mod.ts";
import type { RecallRecord, RecallScope } from "../recall/mod.ts";
import { openReadableCheckout, type OperationContext } from "./operation_context.ts";

type LocalCorpus = RecallRecord["corpus"];

export interface LocalAccess {
  scope?: RecallScope;
  /** The requested corpora that the caller may search. */
  corpora: LocalCorpus[];
  /** Why each of the others is unavailable. */
  reasons: string[];
}

/** Decides which of the `requested` corpora the caller may search. */
export async function resolveRecallAccess(context: OperationContext, requested: LocalCorpus[]): Promise<LocalAccess> {
  const { userDirectories, agentDirectories } = context.policy;
  const checkout = await openReadableCheckout(context);
  const root = checkout && findGitRoot(checkout.root);
  if (!root || !userDirectories) {
    return { corpora: [], reasons: [`${requested.join(" and ")} need a git checkout that this caller may read`] };
  }
  const scope = { root, userDirectories, languages: "wiki" in context ? context.wiki.languages : undefined };
  const corpora = requested.filter((corpus) => corpus === "commits" || agentDirectories);
  const reasons = corpora.length < requested.length ? ["transcripts are only for the OS user that owns them"] : [];
  return { scope, corpora, reasons };
}
