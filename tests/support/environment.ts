import { rmSync } from "node:fs";
import { join } from "node:path";

// Importing this module sets the variables that keep this process and its children out of the real user's directories.

/** Names the scratch home directory of a parent process, which is responsible for removing it. */
const HOME_VARIABLE = "WIKI_TEST_HOME";

function createScratchHome() {
  const path = Deno.makeTempDirSync({ prefix: "whywiki-home-" });
  Deno.env.set(HOME_VARIABLE, path);
  globalThis.addEventListener("unload", () => {
    // `deno test` runs the next test file in the same process.
    Deno.env.delete(HOME_VARIABLE);
    rmSync(path, { recursive: true, force: true, maxRetries: 5 });
  });
  return path;
}

// Deno derives its cache directory from XDG_CACHE_HOME, so that is resolved first. With an empty one, a process has no
// V8 code cache and takes twice as long to start.
if (!Deno.env.get("DENO_DIR")) {
  const { stdout } = new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync();
  Deno.env.set("DENO_DIR", JSON.parse(new TextDecoder().decode(stdout)).denoDir);
}

const scratchHome = Deno.env.get(HOME_VARIABLE) ?? createScratchHome();
Deno.env.set("XDG_DATA_HOME", join(scratchHome, "data"));
Deno.env.set("XDG_CACHE_HOME", join(scratchHome, "cache"));
Deno.env.set("XDG_CONFIG_HOME", join(scratchHome, "config"));
Deno.env.set("CLAUDE_CONFIG_DIR", join(scratchHome, "claude"));
Deno.env.set("CODEX_HOME", join(scratchHome, "codex"));
