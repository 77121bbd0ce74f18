import { runGit } from "./run_git.ts";

/**
 * Whether the index of the checkout has `path`, which is relative to `directory`, in any letter case. That is so if it
 * has a file at or below `path`, or a symbolic link or submodule that `path` leads through.
 */
export async function isTrackedByGit(directory: string, path: string): Promise<boolean> {
  const pathKey = path.replace(/\/$/, "").toLowerCase();
  const { stdout } = await runGit(["ls-files", "-z", "--", `:(icase,literal)${path.split("/")[0]}`], {
    cwd: directory,
  });
  return new TextDecoder().decode(stdout).toLowerCase().split("\0").some((name) =>
    `${name}/`.startsWith(`${pathKey}/`) || pathKey.startsWith(`${name}/`)
  );
}
