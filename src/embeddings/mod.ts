// Loaded at start-up. The model clients (models.ts) and the vector index (index/mod.ts) are imported lazily.
export {
  consumeDuplicateWarnings,
  embeddingEnvironment,
  type EmbeddingProgress,
  getEmbeddingProgress,
  getModelsDirectory,
  hasPendingEmbeddings,
  readModelSetting,
} from "./index/state.ts";
export { ModelError } from "./model.ts";
