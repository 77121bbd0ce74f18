import * as z from "zod";
import { listCitationsOfFiles, parseCitation } from "../citations/mod.ts";
import { checkCitations, type CitationStatus, createStoredStatusSchema, createUncheckedStatus } from "./citations.ts";
import { defineOperation, type OperationContext, performOperation } from "./operation.ts";
import { attachOrigins } from "./origins.ts";

/** A citation of a file, or of a part of one. */
export interface FileCitation {
  /** The path of the page. */
  page: string;
  /** The cited file, as it was requested. */
  file: string;
  /** The entry of `code:`, with its pin. */
  entry: string;
  status: CitationStatus;
}

export const getStoredFileCitations = defineOperation({
  name: "fileCitations",
  role: "read",
  description: "The unchecked citations of these files, on the pages that are not superseded.",
  input: z.strictObject({ files: z.array(z.string()).default([]) }),
  createOutputSchema: () =>
    z.strictObject({ citations: z.array(createStoredStatusSchema().extend({ path: z.string(), entry: z.string() })) }),
  run(context, { files }) {
    const citations = listCitationsOfFiles(context, files)
      .map(({ path, entry }) => ({ path, entry, ...createUncheckedStatus(entry) }));
    attachOrigins(context, citations);
    return { citations };
  },
});

/** Lists the citations of `files`, which are relative to the checkout root, for `checkFileCitations`. */
export async function listFileCitations(context: OperationContext, files: string[]): Promise<FileCitation[]> {
  const filesByNormalizedPath = new Map(files.map((file) => [file.normalize(), file]));
  const { citations } = await performOperation(getStoredFileCitations, context, {
    files: [...filesByNormalizedPath.keys()],
  });
  return citations.flatMap(({ path, entry, ...status }) => {
    // A directory or a glob has the same prefix as a file, but is never stale.
    const file = filesByNormalizedPath.get(parseCitation(entry).path.normalize());
    return file === undefined ? [] : { page: path, file, entry, status };
  });
}

/** Updates the status of each of `citations` from the caller's checkout, without reading the history for causes. */
export function checkFileCitations(context: OperationContext, citations: FileCitation[]): Promise<void> {
  return checkCitations(context, citations.map(({ status }) => status), { withCauses: false });
}
