// A separate build entry, which find_secrets.ts loads lazily with `requireModule`.
export { rules } from "@secretlint/secretlint-rule-preset-recommend";
