export { GoWikiApi } from "./go_wiki_api.ts";
export { importGoWiki } from "./import_go_wiki.ts";
