// Entry point for backup, verify and repair, which other commands do not load.
export { createBackup } from "./backup.ts";
export { type ProblemCollector, repairWiki, type VerifyReport, verifyWiki } from "./verify/mod.ts";
