// Usage: git_sync_child.ts GIT_CONFIG_FILE ADDRESS PATH
// Syncs a new wiki, writes the page PATH, syncs again and prints the export.
// It is a separate process because test files that run in parallel share one environment.
import { openGitSyncedWiki } from "./git_fixtures.ts";

const [gitConfigFile, address, path] = Deno.args;
// Importing the fixtures sets this variable to /dev/null, so it cannot be inherited from the parent.
Deno.env.set("GIT_CONFIG_GLOBAL", gitConfigFile);
{
  await using wiki = await openGitSyncedWiki(address);
  await wiki.syncWithRemote();
  await wiki.put(path, "from the wiki\n");
  await wiki.syncWithRemote();
  console.log(JSON.stringify(wiki.exportFiles("w")));
}
Deno.exit();
