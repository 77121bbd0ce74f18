// A separate build entry point, which analyzer.ts loads on demand with `requireModule`.
export { default as snowball } from "snowball-stemmers";
