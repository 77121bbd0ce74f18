// Runs one sync pass, and sends itself SIGKILL before the file operation with index `stepIndex`.
import { SyncDirectory } from "../../src/sync/directory/sync_directory.ts";
import { DirectorySync } from "../../src/sync/directory/directory_sync.ts";
import { openWiki } from "../../src/operations/open_wiki.ts";
import { AccessScope } from "../../src/store/mod.ts";
import { interceptFileOperations, rejectHardLink } from "./file_operations.ts";

const { files, root, stepIndex, hasHardLinks } = JSON.parse(Deno.args[0]);
const wiki = await openWiki(files);
let stepCount = 0;
interceptFileOperations(root, (operation) => {
  if (!hasHardLinks) rejectHardLink(operation);
  if (stepCount++ === stepIndex) Deno.kill(Deno.pid, "SIGKILL");
});
const writer = { author: "operator", via: "sync", run: "run", scope: AccessScope.ALL, mayChangeSources: true };
await new DirectorySync(wiki, new SyncDirectory(wiki, root, "s")).run(writer, { allowDeletes: true });
await wiki.close();
