import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fetchWithRetry, TransientError } from "../core/fetch_with_retry.ts";
import { quoteValue, WikiError } from "../core/mod.ts";
import { MODEL_FILES } from "./model.ts";

/** A download that receives no bytes for this long is retried. */
const IDLE_TIMEOUT_MS = 60_000;
const MAX_FILE_BYTES = 2 ** 30;

/** The default model (Apache 2.0), pinned so that neither a new commit nor a mirror can change what users run. */
export const DEFAULT_MODEL = {
  name: "Xenova/all-MiniLM-L6-v2",
  revision: "751bff37182d3f1213fa05d7196b954e230abad9",
  /** The result of `fetchModelFiles`. */
  sha256: "6ea94d8f890e7e0ec326cd8e75eacdcbed9611a0c3d7cbff4e5eac08969213a8",
} as const;

/** Saves the model's file at `sourcePath` as `targetFile`. Returns false if there is no such file. */
export type ModelFileSource = (sourcePath: string, targetFile: string) => Promise<boolean>;

interface FileMetadata {
  size: number;
  /** The SHA-256 of a large file, or the git blob id of a small one. */
  etag?: string;
}

export function createDirectorySource(directory: string): ModelFileSource {
  return async (sourcePath, targetFile) => {
    if (!existsSync(join(directory, sourcePath))) return false;
    await Deno.copyFile(join(directory, sourcePath), targetFile);
    return true;
  };
}

/** Saves each of `MODEL_FILES` from `fetchFile` in `outputDirectory`, and returns the SHA-256 of their contents. */
export async function fetchModelFiles(
  modelName: string,
  fetchFile: ModelFileSource,
  outputDirectory: string,
): Promise<string> {
  const hash = createHash("sha256");
  for (const { name, isRequired, sourcePaths } of Object.values(MODEL_FILES)) {
    const targetFile = join(outputDirectory, name);
    let isFound = false;
    for (const sourcePath of sourcePaths) isFound ||= await fetchFile(sourcePath, targetFile);
    if (isFound) {
      for await (const chunk of (await Deno.open(targetFile)).readable) hash.update(chunk);
    } else if (isRequired) {
      const expected = sourcePaths.join(" or ");
      throw new WikiError("not_found", `${quoteValue(modelName)} is not an ONNX model: expected ${expected}`);
    }
  }
  return hash.digest("hex");
}

/** Downloads one model from Hugging Face or a mirror. All files are fetched at one commit. */
export class HuggingFaceClient {
  #revision: string;

  /** @param pinnedRevision Set only if the caller verifies the files' hash, so that the hub need not report one. */
  constructor(
    private readonly endpoint: string,
    private readonly modelName: string,
    private readonly onProgress: (receivedBytes: number, totalBytes: number) => void,
    private readonly pinnedRevision?: string,
  ) {
    this.#revision = pinnedRevision ?? "main";
  }

  /** Saves the file at `path` as `targetFile`. Returns false if it does not exist, and throws on a hash mismatch. */
  async downloadFile(path: string, targetFile: string): Promise<boolean> {
    try {
      const metadata = await this.#fetchMetadata(path);
      if (!metadata) return false;
      const options = { idleTimeoutMs: IDLE_TIMEOUT_MS };
      await fetchWithRetry(this.#getFileUrl(path), options, async (response, reportProgress) => {
        if (!response.ok) throw new Error(`the hub returned HTTP ${response.status}`);
        await saveAndVerifyBody(response.body!, targetFile, metadata, (receivedBytes) => {
          reportProgress();
          this.onProgress(receivedBytes, metadata.size);
        });
      });
      return true;
    } catch (error) {
      const { message, cause } = error as Error;
      const reason = (cause as Error)?.message ?? message;
      throw new WikiError("storage", `cannot download ${path} of ${quoteValue(this.modelName)}: ${reason}`);
    }
  }

  /**
   * Fetches the metadata of `path`, from the storage redirect for a large file. Follows redirects within the hub.
   */
  async #fetchMetadata(path: string): Promise<FileMetadata | undefined> {
    const url = this.#getFileUrl(path);
    const options = { method: "HEAD", headers: { "accept-encoding": "identity" }, idleTimeoutMs: IDLE_TIMEOUT_MS };
    let response = await fetchWithRetry(url, { ...options, redirect: "manual" }, checkMetadataStatus);
    const commit = response.headers.get("x-repo-commit");
    if (response.headers.has("location") && !response.headers.has("x-linked-size")) {
      response = await fetchWithRetry(url, options, checkMetadataStatus);
    }
    const { status, headers } = response;
    if (status === 404) return undefined;
    if (commit && /^\w+$/.test(commit)) this.#revision = commit;
    const size = Number(headers.get("x-linked-size") ?? headers.get("content-length"));
    if (!(size > 0 && size <= MAX_FILE_BYTES)) throw new Error(`its size is ${size} bytes; expected 1 byte to 1 GiB`);
    const etag = /"([0-9a-f]{40}|[0-9a-f]{64})"/.exec(headers.get("x-linked-etag") ?? headers.get("etag") ?? "")?.[1];
    if (!etag && !this.pinnedRevision) {
      throw new Error("the hub's ETag has no hash to verify it with; download the files and pull their directory");
    }
    return { size, etag };
  }

  #getFileUrl(path: string): string {
    return `${this.endpoint.replace(/\/+$/, "")}/${this.modelName}/resolve/${this.#revision}/${path}`;
  }
}

/** Returns `response`, or throws if its status is an error other than 404. */
function checkMetadataStatus(response: Response): Response {
  const { status } = response;
  if (status === 401 || status === 403) {
    throw new Error(`the hub returned HTTP ${status}; check that the model exists and is public`);
  }
  if (status >= 400 && status !== 404) throw new Error(`the hub returned HTTP ${status}`);
  return response;
}

async function saveAndVerifyBody(
  body: ReadableStream<Uint8Array>,
  targetFile: string,
  { size, etag }: FileMetadata,
  onProgress: (receivedBytes: number) => void,
): Promise<void> {
  const hash = etag?.length === 40 ? createHash("sha1").update(`blob ${size}\0`) : createHash("sha256");
  let receivedBytes = 0;
  const hashingStream = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      if ((receivedBytes += chunk.length) > size) throw new Error(`received more than the expected ${size} bytes`);
      hash.update(chunk);
      onProgress(receivedBytes);
      controller.enqueue(chunk);
    },
  });
  await Deno.writeFile(targetFile, body.pipeThrough(hashingStream));
  if (receivedBytes < size) throw new TransientError(new Error(`received ${receivedBytes} of ${size} bytes`));
  const actualHash = hash.digest("hex");
  if (etag && actualHash !== etag) throw new Error(`hash mismatch: expected ${etag}, received ${actualHash}`);
}
