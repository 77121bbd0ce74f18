import { dirname } from "node:path";
import * as z from "zod";
import { readHead } from "../git/mod.ts";
import { pathSchema } from "./input_schemas.ts";
import { defineOperation } from "./operation.ts";
import { createTimestampSchema } from "./output_schemas.ts";

export const getPageCommitState = defineOperation({
  name: "getPageCommitState",
  role: "read",
  description: "A page's file and branch, and whether it is committed. Empty outside repository mode, and for a " +
    "caller who may not see the checkout.",
  input: z.strictObject({ path: pathSchema }),
  createOutputSchema: () =>
    z.strictObject({
      branch: z.string().optional().describe("Absent if HEAD is detached"),
      file: z.string().optional(),
      state: z.enum(["committed", "modified", "new", "ignored"]).optional(),
      commit: z.strictObject({ sha: z.string(), author: z.string(), at: createTimestampSchema(), subject: z.string() })
        .optional(),
    }),
  async run(context, { path }) {
    const directory = context.wiki.source?.directory;
    if (!directory || !await context.policy.openCheckout?.()) return {};
    const { readPageCommitState } = await import("../repository/commit_state.ts");
    const state = await readPageCommitState(context, dirname(directory), path);
    return state ? { branch: (await readHead(dirname(directory))).branch, ...state } : {};
  },
});
