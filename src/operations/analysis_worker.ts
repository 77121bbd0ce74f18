import { type AnalysisRequest, analyzePages } from "../store/page_analysis.ts";
import { serveWorkerRequests } from "../workers/mod.ts";
import { FEATURE_REGISTRY } from "./registry.ts";

// The entry point of the worker that analyzes pages ahead of an import's transactions.

serveWorkerRequests((request: AnalysisRequest) => analyzePages(FEATURE_REGISTRY.indexers, request));
