// A separate build entry, which `convert_html.ts` loads with `requireModule`.
export { Defuddle } from "defuddle/node";
export { parseHTML } from "linkedom";
