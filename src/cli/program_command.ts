import { basename, delimiter, isAbsolute, join } from "node:path";
import { convertFileUrlToPath, IS_RUNNING_FROM_SOURCE, RUNTIME_FLAGS, tryStat } from "../core/mod.ts";

/** Returns the executable and arguments that start this program, independent of the working directory and `PATH`. */
export function getProgramCommand(): string[] {
  if (Deno.build.standalone) return [getExecutablePath()];
  const mainModule = Deno.mainModule;
  // Without these arguments Deno loads the deno.json and package.json of the user's project.
  const configArguments = IS_RUNNING_FROM_SOURCE
    ? ["--config", convertFileUrlToPath(new URL("deno.json", mainModule))]
    : ["--no-config"];
  return [
    getExecutablePath(),
    "run",
    "--quiet",
    ...RUNTIME_FLAGS,
    ...configArguments,
    mainModule.startsWith("file:") ? convertFileUrlToPath(mainModule) : mainModule,
  ];
}

/**
 * Whether a shell would find the command `name` in an absolute directory of `PATH`. A `node_modules/.bin` directory is
 * ignored, since `npx` and `npm run` add it only for the duration of one command.
 */
export function isOnPath(name: string): boolean {
  const extensions = Deno.build.os === "windows" ? [".exe", ".cmd"] : [""];
  return listPathDirectories().some((directory) =>
    !directory.endsWith(join("node_modules", ".bin")) &&
    extensions.some((extension) => tryStat(join(directory, name + extension))?.isFile)
  );
}

function listPathDirectories(): string[] {
  return (Deno.env.get("PATH") ?? "").split(delimiter).filter((directory) => isAbsolute(directory));
}

/**
 * Returns the executable's path. Prefers a symbolic link on `PATH`, which stays valid when a package manager replaces
 * the versioned directory.
 */
function getExecutablePath(): string {
  const realPath = Deno.realPathSync(Deno.execPath());
  return listPathDirectories().map((directory) => join(directory, basename(realPath))).find((file) =>
    tryStat(file) && Deno.realPathSync(file) === realPath
  ) ??
    realPath;
}
