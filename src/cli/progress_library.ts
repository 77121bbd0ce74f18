// A separate build entry, which `terminal.ts` loads with `requireModule`.
export { default as cliProgress } from "cli-progress";
