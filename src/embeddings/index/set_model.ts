import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { computeSha256, quoteValue, WikiError } from "../../core/mod.ts";
import type { Database } from "../../store/mod.ts";
import {
  CALIBRATION_TEXTS,
  computeCosine,
  fetchModelFiles,
  ModelError,
  type ModelFileSource,
  quantizeVector,
} from "../models.ts";
import { Embedder, openModel } from "./embedder.ts";
import { getModelsDirectory, type ModelSetting, readModelSetting, writeModelSetting } from "./state.ts";

type ModelOptions = Pick<ModelSetting, "name" | "prefixes">;

/**
 * Copies a model's files to the models directory and sets the model. Has no effect if the copy or a test fails, or if
 * the SHA-256 of the files differs from `expectedHash`.
 */
export async function setLocalModel(
  db: Database,
  options: ModelOptions,
  source: ModelFileSource,
  expectedHash?: string,
): Promise<void> {
  mkdirSync(getModelsDirectory(db), { recursive: true });
  // No other process reads the new directory until the setting refers to it.
  const directory = mkdtempSync(join(getModelsDirectory(db), "model-"));
  try {
    const hash = await fetchModelFiles(options.name, source, directory);
    if (expectedHash && hash !== expectedHash) {
      const reason = `expected ${expectedHash}, received ${hash}`;
      throw new WikiError("storage", `the files of ${quoteValue(options.name)} have the wrong SHA-256: ${reason}`);
    }
    await calibrateAndSetModel(db, { ...options, source: { directory: basename(directory) } }, hash);
  } catch (error) {
    rmSync(directory, { recursive: true, force: true });
    throw error;
  }
}

/** Sets a model that is served at `url`. Has no effect if a test request returns no valid vectors. */
export function setRemoteModel(db: Database, options: ModelOptions, url: string): Promise<void> {
  return calibrateAndSetModel(db, { ...options, source: { url } }, `${url} ${options.name}`);
}

/** Removes the model setting, the model's files and its vectors. */
export async function removeModel(db: Database): Promise<void> {
  await db.runTransaction(() => writeModelSetting(db, undefined));
  removeUnusedModelFiles(db);
}

/** `sourceId` identifies the weights: a hash of the files, or the URL and the name. */
async function calibrateAndSetModel(
  db: Database,
  options: ModelOptions & Pick<ModelSetting, "source">,
  sourceId: string,
): Promise<void> {
  const { name, prefixes } = options;
  const model = openModel(db, options);
  const embedCalibrationTexts = async (prefix: string) =>
    (await model.embedTexts(CALIBRATION_TEXTS.map((text) => prefix + text))).map(quantizeVector);
  let setting: ModelSetting;
  try {
    const queries = await embedCalibrationTexts(prefixes.query);
    const passages = await embedCalibrationTexts(prefixes.passage);
    const cosines = queries.flatMap((query, index) =>
      passages.toSpliced(index, 1).map((passage) => computeCosine(query, passage))
    );
    const baselineCosine = cosines.reduce((sum, cosine) => sum + cosine) / cosines.length;
    if (baselineCosine > 0.99 || !cosines.some(Boolean)) {
      throw new ModelError("the model returns the same vector for every text");
    }
    const dimensions = passages[0].length;
    const id = computeSha256(`${sourceId} ${dimensions} ${prefixes.passage}`);
    setting = { ...options, id, dimensions, baselineCosine };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    throw new WikiError("bad_request", `cannot use ${quoteValue(name)}: ${error.detailedMessage}`);
  } finally {
    model.close();
  }
  await db.runTransaction(() => writeModelSetting(db, setting));
  removeUnusedModelFiles(db);
}

/** Removes the directories of previous models and of interrupted downloads. */
function removeUnusedModelFiles(db: Database): void {
  Embedder.releaseInstance(db);
  const modelsDirectory = getModelsDirectory(db);
  const source = readModelSetting(db)?.source;
  const currentName = source && "directory" in source ? source.directory : undefined;
  for (const name of existsSync(modelsDirectory) ? readdirSync(modelsDirectory) : []) {
    if (name !== currentName) rmSync(join(modelsDirectory, name), { recursive: true, force: true });
  }
}
