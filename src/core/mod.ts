export * from "./assets.ts";
export * from "./errors.ts";
export * from "./limits.ts";
export * from "./log.ts";
export * from "./path.ts";
export * from "./text.ts";
export * from "./version.ts";
export * from "./http_status.ts";
