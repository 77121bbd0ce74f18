export type { ProblemCollector } from "./problems.ts";
export { repairWiki } from "./repair_wiki.ts";
export { verifyDatabase, type VerifyReport, verifyWiki } from "./verify_wiki.ts";
