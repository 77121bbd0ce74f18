import { WikiError } from "../core/mod.ts";
import {
  type ChangeCauses,
  type Citation,
  type CitationCheckResult,
  getLiteralPrefix,
  isScopeCitation,
  parseCitation,
} from "./citation.ts";
import { trackLineRange } from "./code_diff.ts";
import { computeCitedFingerprint } from "./code_outline.ts";
import { findPinnedCode, findPinnedVersion, type PinnedVersion, readFileVersion } from "./moved_code.ts";
import { getCodeOutline } from "./outline_cache.ts";
import { type CitationPin, parsePin } from "./pin.ts";
import type { SourceFile } from "./source_file.ts";
import type { WorkTree } from "./work_tree.ts";

/** The number of commits of the cited file that are compared. */
const MAX_COMPARED_COMMITS = 100;
const MAX_LISTED_COMMITS = 10;
/** In repository mode, the commit that added a pin to this directory dates the pin. */
const PAGE_DIRECTORY = ".wiki";
/** The fingerprint of code that a version of the repository does not have. */
const ABSENT = "";

/**
 * Finds the commits that changed the code of a `changed` or `missing` citation since it was pinned, and whether
 * uncommitted changes did. Returns undefined outside a repository.
 *
 * @throws {WikiError} If git fails, or the clone lacks a version of the file.
 */
export async function findChangeCauses(
  tree: WorkTree,
  citation: Citation,
  { state, movedTo }: Pick<CitationCheckResult, "state" | "movedTo">,
): Promise<ChangeCauses | undefined> {
  const head = await tree.history.getHead();
  if (head === undefined || tree.isHidden(citation.path)) return undefined;
  if (!head) return { commits: [], isUncommitted: true };
  if (isScopeCitation(citation)) return await findDeletion(tree, getLiteralPrefix(citation));

  const pin = parsePin(citation);
  const pinnedVersion = pin && await findPinnedVersion(tree, citation, pin);
  const current = movedTo ? parseCitation(`./${movedTo}`) : citation;
  const laterPaths = tree.statPath(citation.path) ? [] : await tree.history.listRenameTargets(citation.path);
  const paths = [...new Set([citation.path, ...laterPaths, current.path])].filter((path) => !tree.isHidden(path));
  const versions = new CitedCodeVersions(tree, paths, [citation, current], pin, pinnedVersion);
  const currentSource = state === "changed" ? await tree.readFile(current.path) : undefined;
  const currentFingerprint = currentSource ? await versions.computeFingerprint(currentSource) : ABSENT;
  const isUncommitted = currentFingerprint !== await versions.getFingerprintAt(head) || pinnedVersion?.commit === "";
  const commits = pinnedVersion?.commit === ""
    ? []
    : pinnedVersion
    ? (await versions.listChanges(pinnedVersion.commit)).commits
    : await listChangesWithoutPinnedText(tree, versions, citation, isUncommitted);
  return { commits: await tree.history.describeCommits(commits.slice(0, MAX_LISTED_COMMITS)), isUncommitted };
}

async function findDeletion(tree: WorkTree, directory: string): Promise<ChangeCauses> {
  if ((await tree.history.listObjectIds("HEAD", [directory])).has(directory)) {
    return { commits: [], isUncommitted: true };
  }
  const graph = await tree.history.getCommitGraph([directory], 1);
  return { commits: await tree.history.describeCommits([...graph.keys()]), isUncommitted: false };
}

/**
 * Handles a pin whose text was never committed, or whose commit was squashed and is not in this clone. If nothing dates
 * the pin, only the last change is known to be later than it.
 */
async function listChangesWithoutPinnedText(
  tree: WorkTree,
  versions: CitedCodeVersions,
  { pin }: Citation,
  isUncommitted: boolean,
): Promise<string[]> {
  const { commits, pinnedCommit } = await versions.listChanges();
  if (pinnedCommit) return (await versions.listChanges(pinnedCommit)).commits;
  const pinCommits = pin && tree.statPath(PAGE_DIRECTORY)
    ? await tree.history.findCommitsChangingText(pin, PAGE_DIRECTORY, 10 * MAX_COMPARED_COMMITS)
    : [];
  if (pinCommits.length) return (await versions.listChanges(`${pinCommits.at(-1)}^`)).commits;
  return isUncommitted ? [] : commits.slice(0, 1);
}

/** The fingerprints of one citation's code in the commits of a repository. */
class CitedCodeVersions {
  readonly #fingerprintsByCommit = new Map<string, Promise<string>>();

  /**
   * @param paths The files that may hold the code, in the order in which they held it.
   * @param anchors The citation as written, and at its current location.
   */
  constructor(
    private readonly tree: WorkTree,
    private readonly paths: string[],
    private readonly anchors: Citation[],
    private readonly pin: CitationPin | undefined,
    private readonly pinnedVersion: PinnedVersion | undefined,
  ) {}

  /**
   * Walks from HEAD towards the pinned code and lists the commits that changed it, newest first. A merge is listed only
   * if no other commit explains the change. `pinnedCommit` is the newest visited commit that has the pinned code.
   */
  async listChanges(excludedCommit?: string): Promise<{ commits: string[]; pinnedCommit?: string }> {
    const graph = await this.tree.history.getCommitGraph(this.paths, MAX_COMPARED_COMMITS, excludedCommit);
    const reachable = new Set(graph.keys().take(1));
    const commits: string[] = [], merges: string[] = [];
    let pinnedCommit: string | undefined;
    for (const [commit, parents] of graph) {
      if (!reachable.has(commit)) continue;
      const fingerprint = await this.getFingerprintAt(commit);
      if (fingerprint === this.pin?.fingerprint) {
        pinnedCommit ??= commit;
        continue;
      }
      const parentFingerprints = await Array.fromAsync(parents, (parent) => this.getFingerprintAt(parent));
      const equalParent = parents[parentFingerprints.indexOf(fingerprint)];
      for (const parent of equalParent ? [equalParent] : parents) reachable.add(parent);
      if (!equalParent && (parents.length || fingerprint !== ABSENT)) {
        (parents.length > 1 ? merges : commits).push(commit);
      }
    }
    return { commits: commits.length ? commits : merges, pinnedCommit };
  }

  getFingerprintAt(commit: string): Promise<string> {
    return this.#fingerprintsByCommit.getOrInsertComputed(commit, async () => {
      const objectIds = await this.tree.history.listObjectIds(commit, this.paths);
      for (const path of this.paths.filter((path) => objectIds.has(path))) {
        const source = await readFileVersion(this.tree, commit, path);
        if (!source) throw new WikiError("not_found", `cannot read the cited file in commit ${commit}`);
        const fingerprint = await this.computeFingerprint(source);
        if (fingerprint !== ABSENT) return fingerprint;
      }
      return ABSENT;
    });
  }

  async computeFingerprint(source: SourceFile): Promise<string> {
    const { pin, pinnedVersion, anchors: [citation, current] } = this;
    const outline = await getCodeOutline(source, pin?.lineRange?.asText);
    if (!citation.lines) {
      return computeCitedFingerprint(outline, citation) ?? computeCitedFingerprint(outline, current) ?? ABSENT;
    }
    const trackedLines = pinnedVersion && trackLineRange(pinnedVersion.source.text, source.text, citation.lines);
    if (typeof trackedLines === "object") {
      return computeCitedFingerprint(outline, { path: source.path, lines: trackedLines }) ?? ABSENT;
    }
    return pin && await findPinnedCode(source, citation, pin) ? pin.fingerprint : ABSENT;
  }
}
