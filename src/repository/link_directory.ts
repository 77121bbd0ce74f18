import { basename, dirname, join } from "node:path";
import { encodeText, formatDirectoryName, tryStat, writeFileAtomically } from "../core/mod.ts";
import {
  findMainRepositoryPath,
  findRepositoryDirectory,
  readRemoteNames,
  runGit,
  type UserDirectories,
} from "../git/mod.ts";

// The directory of a repository that has no remote is named after its path, which a later clone does not know. Such a
// repository has a record until one of its checkouts has a remote, whose name then becomes a link to the directory.

const RECORDS_DIRECTORY = "without_remote";

/** Its file has the name of the repository's directory. The field names are persisted. */
interface RepositoryRecord {
  /** The path of the main working tree. */
  root: string;
  /** A commit without parents, which identifies a clone after `root` is gone. Absent before the first commit. */
  rootCommit?: string;
}

/** Records the repository at `gitRoot` for `linkRepositoryDirectory`, unless it has a remote. */
export async function recordRepositoryWithoutRemote({ data }: UserDirectories, gitRoot: string): Promise<void> {
  if (readRemoteNames(gitRoot).length) return;
  const { stdout } = await runGit(["rev-list", "--max-parents=0", "--ignore-missing", "HEAD"], { cwd: gitRoot });
  const record: RepositoryRecord = {
    root: findMainRepositoryPath(gitRoot)!,
    rootCommit: new TextDecoder().decode(stdout).split("\n")[0] || undefined,
  };
  Deno.mkdirSync(join(data, RECORDS_DIRECTORY), { recursive: true, mode: 0o700 });
  const file = join(data, RECORDS_DIRECTORY, basename(Deno.realPathSync(findRepositoryDirectory(data, gitRoot))));
  writeFileAtomically(file, encodeText(JSON.stringify(record)));
}

/**
 * Lets the checkout at `gitRoot`, and later clones of its remote, find a directory that was created before the
 * repository had that remote or that path. It costs one `stat` call if no repository is recorded.
 */
export async function linkRepositoryDirectory(userDirectories: UserDirectories, gitRoot: string): Promise<void> {
  const recordsDirectory = join(userDirectories.data, RECORDS_DIRECTORY);
  if (!tryStat(recordsDirectory)) return;
  const ownDirectory = findRepositoryDirectory(userDirectories.data, gitRoot);
  const remoteNames = readRemoteNames(gitRoot);
  const root = findMainRepositoryPath(gitRoot)!;
  for (const { name } of [...Deno.readDirSync(recordsDirectory)].filter(({ name }) => !name.endsWith(".tmp"))) {
    const recordFile = join(recordsDirectory, name);
    const directory = join(dirname(ownDirectory), name);
    const record: RepositoryRecord = JSON.parse(Deno.readTextFileSync(recordFile));
    const isMatch = record.root === root
      // Another project may have been cloned to the same path.
      ? !remoteNames.length || !record.rootCommit || await hasCommit(gitRoot, record.rootCommit)
      : !tryStat(ownDirectory) && await isCheckoutOfRecord(gitRoot, record);
    if (!isMatch || !tryStat(directory)) continue;
    const link = join(dirname(directory), formatDirectoryName(remoteNames[0] ?? root));
    if (!tryStat(link)) Deno.symlinkSync(directory, link, { type: "junction" });
    if (remoteNames.length) Deno.removeSync(recordFile);
    else if (!record.rootCommit || record.root !== root) await recordRepositoryWithoutRemote(userDirectories, gitRoot);
    return;
  }
}

/** While the recorded checkout exists, only its remotes count, since unrelated projects may start from one template. */
async function isCheckoutOfRecord(gitRoot: string, { root, rootCommit }: RepositoryRecord): Promise<boolean> {
  if (findMainRepositoryPath(root) === root) {
    return !new Set(readRemoteNames(root)).isDisjointFrom(new Set(readRemoteNames(gitRoot)));
  }
  return rootCommit !== undefined && await hasCommit(gitRoot, rootCommit);
}

async function hasCommit(gitRoot: string, commit: string): Promise<boolean> {
  const { exitCode } = await runGit(["cat-file", "-e", commit], { cwd: gitRoot, acceptedExitCodes: [0, 1, 128] });
  return exitCode === 0;
}
