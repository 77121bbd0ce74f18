import * as z from "zod";
import { encodePath, getPathKey, quoteValue, WikiError } from "../../core/mod.ts";
import {
  findFile,
  findPage,
  getRevisionById,
  type Wiki,
  writePage,
  type WriterContext,
  writeStoredFile,
} from "../../store/mod.ts";
import { buildEndpointUrl, requestJson, sendHttpRequest } from "../http.ts";

export interface ImportedPage {
  path: string;
  title: string;
  text: string;
  comment: string;
}

const destinationPageSchema = z.object({ rev: z.int(), title: z.string(), sha256: z.string(), comment: z.string() });
const fileListSchema = z.object({ files: z.array(z.object({ path: z.string(), sha256: z.string() })) });
const writeResponseSchema = z.object({ rev: z.int() });

export type DestinationPage = z.output<typeof destinationPageSchema>;

/** The wiki that an import writes to. */
export interface ImportDestination {
  findPage(path: string): Promise<DestinationPage | undefined>;
  /**
   * Writes `page` and returns its revision number. Throws `revision_conflict` unless the current revision is `baseRev`,
   * which is 0 for a new page.
   */
  writePage(page: ImportedPage, baseRev: number): Promise<number>;
  findFileHash(path: string): Promise<string | undefined>;
  writeFile(path: string, bytes: Uint8Array<ArrayBuffer>, comment: string): Promise<unknown>;
}

/** Creates a destination that writes directly to `wiki` as `writer`. */
export function createStoreDestination(wiki: Wiki, writer: WriterContext): ImportDestination {
  const scopedDatabase = { db: wiki.db, scope: writer.scope };
  return {
    findPage(path) {
      const page = findPage(scopedDatabase, path);
      return Promise.resolve(page && getRevisionById(wiki.db, page.revision_id));
    },
    writePage: (page, baseRev) =>
      wiki.write(writer, (tx) => {
        if ((findPage(tx, page.path)?.rev ?? 0) === baseRev) return writePage(tx, page).page.rev;
        throw new WikiError("revision_conflict", `page ${quoteValue(page.path)} changed during the import`);
      }),
    findFileHash: (path) => Promise.resolve(findFile(scopedDatabase, path)?.sha256),
    writeFile: (path, bytes, comment) => wiki.write(writer, (tx) => writeStoredFile(tx, path, bytes, comment)),
  };
}

/** Creates a destination that writes through the REST API of the whywiki server at `serverUrl`. */
export function createServerDestination(
  serverUrl: URL,
  { author, run }: Pick<WriterContext, "author" | "run">,
  token?: string,
): ImportDestination {
  const headers = { "x-wiki-run": run, ...(token && { authorization: `Bearer ${token}` }) };
  const createPutOptions = (
    contentType: string,
  ) => ({ method: "PUT", headers: { ...headers, "content-type": contentType } } as const);
  const buildUrl = (route: string, query?: Record<string, string>) =>
    buildEndpointUrl(serverUrl, "/api/v1", route, query);
  return {
    findPage: (path) =>
      requestJson(buildUrl(`pages/${encodePath(path)}`), destinationPageSchema, { headers }).catch((error) => {
        if (error instanceof WikiError && error.code === "not_found") return undefined;
        throw error;
      }),
    async writePage({ path, text: content, title, comment }, base_rev) {
      const body = JSON.stringify({ content, title, comment, author, base_rev, allow_secret: true });
      return (await requestJson(buildUrl(`pages/${encodePath(path)}`), writeResponseSchema, {
        ...createPutOptions("application/json"),
        body,
      })).rev;
    },
    async findFileHash(path) {
      const { files } = await requestJson(buildUrl("files", { prefix: path, limit: "1" }), fileListSchema, { headers });
      return files.find((file) => getPathKey(file.path) === getPathKey(path))?.sha256;
    },
    writeFile: (path, body, comment) =>
      sendHttpRequest(buildUrl(`files/${encodePath(path)}`, { author, comment }), {
        ...createPutOptions("application/octet-stream"),
        body,
      }),
  };
}
