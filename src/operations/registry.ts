import { citationIndexer } from "../citations/indexer.ts";
import { originIndexer } from "../citations/origin_indexer.ts";
import { embeddingIndexer } from "../embeddings/indexer.ts";
import { linkIndexer } from "../links/indexer.ts";
import { searchIndexer } from "../search/indexer.ts";
import type { Indexer, IndexerRegistry } from "../store/mod.ts";
import { syncHooks } from "../sync/state/mod.ts";

const indexers: Indexer[] = [linkIndexer, searchIndexer, citationIndexer, originIndexer, embeddingIndexer];

/** The indexers and write hooks. Import it lazily, since it loads the Markdown parser and the search analyzer. */
export const FEATURE_REGISTRY: IndexerRegistry = { indexers, hooks: [...indexers, syncHooks] };
