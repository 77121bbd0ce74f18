export * from "./find_losses.ts";
export * from "./find_secrets.ts";
export * from "./fragment_digest.ts";
