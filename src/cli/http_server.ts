import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { logMessage, quoteValue, WikiError } from "../core/mod.ts";
import { findGitRoot } from "../git/mod.ts";
import { type AccessConfig, createHttpHandler, createOwnerTokenFile, PeerUidVerifier, TokenFile } from "../http/mod.ts";
import type { OperationPolicy } from "../operations/dispatch.ts";
import { createDataDirectory, registerTokenFile } from "../store/mod.ts";
import { type CommandContext, UsageError } from "./command.ts";
import { waitForShutdownSignal } from "./terminal.ts";

/** The timeout for draining in-flight requests after a shutdown signal. */
const DRAIN_TIMEOUT_MS = 5000;

/** Serves HTTP on `-addr` until a shutdown signal. Throws `bad_request` if the address cannot be bound. */
export async function serveHttp(context: CommandContext): Promise<void> {
  const defaultPort = context.getLlmWikiVariable("MCP_LLM_WIKI_PORT") ??
    (context.flags.tools === "llm-wiki" ? 3100 : 8080);
  const { hostname, port } = parseAddress(context.getString("addr") || `127.0.0.1:${defaultPort}`);
  const rules = parseAccessRules(context);
  const wiki = await context.openWiki();
  const access = { ...rules, tokens: new TokenFile(ensureTokenFile(context)) };
  await registerTokenFile(wiki.db, access.tokens.file);
  const policy = { ...context.policy, hasManyClients: true, wikiSelection: getWikiSelection(context) };
  const handler = createHttpHandler({ wiki, policy, access });
  const shutdownSignal = waitForShutdownSignal();
  let server: Deno.HttpServer<Deno.NetAddr>;
  try {
    server = Deno.serve(
      { hostname, port, onListen() {} },
      (request, info) =>
        handler(request, {
          address: info.remoteAddr.hostname,
          getUserDenialReason: () => peerUserCheck.getDenialReason(info),
        }),
    );
  } catch (error) {
    throw new WikiError("bad_request", `cannot listen on ${hostname}:${port}: ${(error as Error).message}`);
  }
  const peerUserCheck = new PeerUidVerifier(server.addr);
  logListenAddress(server.addr, access);
  // Index the pages that are still pending after an interrupted import.
  wiki.backgroundTask.start();
  await shutdownSignal;
  wiki.isClosing = true;
  await Promise.race([server.shutdown(), sleep(DRAIN_TIMEOUT_MS)]);
}

/**
 * Returns the `-auth-tokens` file, or else the default token file, which is created with the owner's token if missing.
 */
export function ensureTokenFile(context: CommandContext): string {
  const configuredFile = context.getString("auth-tokens");
  if (configuredFile) return configuredFile;
  createDataDirectory(context.dataDirectory);
  createOwnerTokenFile(context.defaultTokenFile);
  return context.defaultTokenFile;
}

function getWikiSelection(context: CommandContext): OperationPolicy["wikiSelection"] {
  const { location } = context;
  if (location.mode !== "server") {
    return { flags: ["-repo", findGitRoot(context.getString("repo") || ".")!], isRepositoryWiki: true };
  }
  const paths = {
    data: context.dataDirectory,
    db: context.getString("db") || location.db,
    revisions: context.getString("revisions") || location.revisions,
  };
  const flags = Object.entries(paths).flatMap(([name, path]) => path ? [`-${name}`, resolve(path)] : []);
  return { flags, isRepositoryWiki: false };
}

function parseAddress(address: string): { hostname: string; port: number } {
  const [, ipv6Host, host, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(address) ?? [];
  if (!port || Number(port) > 65535) {
    throw new UsageError(`-addr must be HOST:PORT or :PORT, got ${quoteValue(address)}`);
  }
  return { hostname: ipv6Host ?? (host || "0.0.0.0"), port: Number(port) };
}

function parseAccessRules(context: CommandContext): Omit<AccessConfig, "tokens"> {
  const header = context.getString("trust-header");
  const role = context.getString("trust-header-role") ?? "write";
  const requiresIdentity = Boolean(header || context.getString("auth-tokens"));
  if (role !== "read" && role !== "write") {
    throw new UsageError(`-trust-header-role must be read or write, got ${quoteValue(role)}`);
  }
  if (header && !/^[\w-]+$/.test(header)) {
    throw new UsageError(`-trust-header must be a header name, got ${quoteValue(header)}`);
  }
  if (requiresIdentity && context.flags["no-auth"]) {
    throw new UsageError("-no-auth contradicts -auth-tokens and -trust-header");
  }
  return {
    anonymous: requiresIdentity ? "nobody" : context.flags["no-auth"] ? "everyone" : "local",
    proxy: header ? { header, role } : undefined,
    trustedProxies: context.getList("trust-proxy"),
    sharesCheckout: Boolean(context.getString("repo")),
  };
}

function logListenAddress({ hostname, port }: Deno.NetAddr, { anonymous, tokens }: AccessConfig): void {
  const host = hostname === "0.0.0.0" ? "127.0.0.1" : hostname.includes(":") ? `[${hostname}]` : hostname;
  const localUser = Deno.build.os === "linux" ? "This OS user" : "This machine";
  const accessDescriptions = {
    nobody: "Every request needs an identity.",
    local: `${localUser} needs no token; any other needs one from ${tokens.file}.`,
    everyone: "Anyone who can connect may read and write.",
  };
  logMessage(
    "info",
    `whywiki is at http://${host}:${port} (REST at /api/v1, MCP at /mcp). ${accessDescriptions[anonymous]}`,
  );
}
