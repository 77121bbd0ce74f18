import { join } from "node:path";
import { tryStat } from "../core/mod.ts";
import { getCommonGitDirectory, resolveGitDirectory } from "./repository.ts";
import { runGit } from "./run_git.ts";

export interface GitHead {
  /** Absent if HEAD is detached. */
  branch?: string;
  /** Absent if the branch has no commit yet. */
  commit?: string;
}

const OBJECT_ID_PATTERN = /^[0-9a-f]{40,64}$/;

const lastQueriesByRoot = new Map<string, { stamp: string; head: Promise<GitHead> }>();

/**
 * Reads HEAD of the working tree at `root`. Every write and hook calls it, so it starts git only for a ref that is not a
 * loose file (gitrepository-layout(5)), and then once per change. Concurrent calls resolve in call order.
 */
export function readHead(root: string): Promise<GitHead> {
  const { ref, target, stamp } = readHeadFiles(root);
  if (OBJECT_ID_PATTERN.test(target)) return Promise.resolve(createHead(ref, target));
  const lastQuery = lastQueriesByRoot.get(root);
  if (lastQuery?.stamp === stamp) return lastQuery.head;
  const head = queryHead(root);
  lastQueriesByRoot.set(root, { stamp, head });
  const evictQuery = () => lastQueriesByRoot.delete(root);
  head.then(() => readHeadFiles(root).stamp === stamp || evictQuery()).catch(evictQuery);
  return head;
}

function createHead(ref: string, commit: string): GitHead {
  return { branch: ref.replace(/^refs\/heads\//, "") || undefined, commit: commit || undefined };
}

async function queryHead(root: string): Promise<GitHead> {
  const readLine = async (...args: string[]) =>
    new TextDecoder().decode((await runGit(args, { cwd: root, acceptedExitCodes: [0, 1] })).stdout).trim();
  return createHead(
    ...await Promise.all([
      readLine("symbolic-ref", "--quiet", "HEAD"),
      readLine("rev-parse", "--quiet", "--verify", "HEAD"),
    ]),
  );
}

/** Returns the ref that HEAD names, the content of its loose file, and a stamp that changes whenever HEAD does. */
function readHeadFiles(root: string): { ref: string; target: string; stamp: string } {
  const readText = (...segments: string[]) =>
    tryStat(join(...segments))?.isFile ? Deno.readTextFileSync(join(...segments)).trim() : "";
  const gitDirectory = resolveGitDirectory(root) ?? root;
  const commonDirectory = getCommonGitDirectory(gitDirectory);
  const head = readText(gitDirectory, "HEAD");
  const ref = /^ref: (.*)/.exec(head)?.[1] ?? "";
  const target = ref ? readText(commonDirectory, ref) : head;
  const packedRefs = tryStat(join(commonDirectory, "packed-refs"));
  const reftables = [gitDirectory, commonDirectory].map((directory) => readText(directory, "reftable", "tables.list"));
  return { ref, target, stamp: JSON.stringify([root, ref, target, packedRefs?.ino, packedRefs?.mtime, reftables]) };
}
