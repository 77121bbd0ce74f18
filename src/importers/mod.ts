// `clip/mod.ts` is a second entry point, so that an import does not load the document converters.
export * from "./go_wiki/mod.ts";
export { parseHttpUrl } from "./http.ts";
export type { ImportProgressCallback, RemoteImportReport } from "./remote_import.ts";
export * from "./yandex/mod.ts";
export { findImportSources, type ImportSource } from "./import_sources.ts";
