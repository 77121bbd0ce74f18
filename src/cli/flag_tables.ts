import type { FlagTable } from "./flags.ts";
import { GIT_FLAGS } from "./git_replicas.ts";

export const COMMON_FLAGS: FlagTable = {
  data: { value: "DIR", env: "WIKI_DATA", description: "The data directory (default ./data)" },
  db: { value: "FILE", env: "WIKI_DB", description: "The SQLite file (default <data>/wiki.db)" },
  revisions: { value: "DIR", env: "WIKI_REVISIONS", description: "Old revisions as files (default <data>/revisions)" },
  languages: {
    value: "LIST",
    env: "WIKI_LANGUAGES",
    description: "Stem these besides English and Russian, as in german,french; stored in the database",
  },
  repo: {
    value: "DIR",
    env: "WIKI_REPO",
    description: "The checkout that citations refer to (default: the git root here, for the local user only)",
  },
  remote: {
    value: "URL",
    env: "WIKI_REMOTE",
    description: "Use a running server instead of -data; its token is WIKI_TOKEN",
  },
  json: { description: "Print JSON" },
  help: { description: "Show this help" },
  version: { description: "Print the version" },
};

/** Flags that configure the checks applied to every write. */
export const POLICY_FLAGS: FlagTable = {
  "require-base-rev": {
    env: "WIKI_REQUIRE_BASE_REV",
    description: "Reject a change to an existing page without base_rev",
  },
  sanitize: { env: "WIKI_SANITIZE", description: "Strip raw HTML and invisible characters from writes, outside code" },
};

export const TOKEN_FILE_FLAG: FlagTable = {
  "auth-tokens": {
    value: "FILE",
    env: "WIKI_AUTH_TOKENS",
    description: "A token file; every request then needs an identity",
  },
};

export const SERVER_FLAGS: FlagTable = {
  addr: {
    value: "HOST:PORT",
    env: "WIKI_ADDR",
    description: "The listen address (default 127.0.0.1:8080; :8080 is every address)",
  },
  stdio: { description: "Serve MCP on stdin and stdout instead of HTTP" },
  "stdio-author": { value: "NAME", env: "WIKI_STDIO_AUTHOR", description: "The author of every write over stdio" },
  plugin: { value: "CLIENT", env: "WIKI_PLUGIN", description: "With -stdio, serve no tools unless a wiki exists" },
  tools: { value: "SET", env: "WIKI_TOOLS", description: "The MCP tools: all, core or llm-wiki (default all)" },
  ...TOKEN_FILE_FLAG,
  "trust-header": {
    value: "NAME",
    env: "WIKI_TRUST_HEADER",
    description: "The header in which a proxy sends the user name",
  },
  "trust-header-role": {
    value: "ROLE",
    env: "WIKI_TRUST_HEADER_ROLE",
    description: "That user's role, read or write (default write)",
  },
  "trust-proxy": {
    value: "CIDRS",
    env: "WIKI_TRUST_PROXY",
    isRepeatable: true,
    description: "The addresses from which that header is trusted (default loopback)",
  },
  "no-auth": { env: "WIKI_NO_AUTH", description: "Allow every client to read and write without authentication" },
  "log-level": { value: "LEVEL", env: "WIKI_LOG_LEVEL", description: "debug (each operation), info, warn or error" },
  ...POLICY_FLAGS,
  ...GIT_FLAGS,
};
