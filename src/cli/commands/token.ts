import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { computeSha256, escapeControlCharacters, quoteValue, WikiError } from "../../core/mod.ts";
import { formatTokenLine, generateToken, readTokenFile, type TokenEntry } from "../../http/mod.ts";
import { AccessScope, findMissingSectionError } from "../../store/mod.ts";
import { type Command, type CommandContext, UsageError } from "../command.ts";
import { TOKEN_FILE_FLAG } from "../flag_tables.ts";
import { ensureTokenFile } from "../http_server.ts";
import { formatCountWithNoun } from "../terminal.ts";

export const tokenCommand: Command = {
  summary: "Add, list or revoke tokens; a running server applies the change immediately",
  args: "add|list|revoke [AUTHOR]",
  flags: {
    role: { value: "ROLE", description: "add: read or write (default write)" },
    sections: { value: "LIST", description: "add: limit the token to these top-level sections" },
    ...TOKEN_FILE_FLAG,
  },
  examples: [
    "wiki token add ci -role read",
    "wiki token add billing-agent -sections billing,shared",
    "wiki token revoke ci",
  ],
  run(context) {
    const [action, author] = context.args;
    if (action === "list") return listTokens(context);
    if (action !== "add" && action !== "revoke") {
      throw new UsageError(`the action must be add, list or revoke, got ${quoteValue(action)}`);
    }
    if (!author) throw new UsageError("AUTHOR is missing");
    return action === "add"
      ? addToken(context, author.normalize("NFC"))
      : revokeTokens(context, author.normalize("NFC"));
  },
};

async function addToken(context: CommandContext, author: string): Promise<void> {
  const role = context.getString("role") ?? "write";
  if (role !== "read" && role !== "write") throw new UsageError(`-role must be read or write, got ${quoteValue(role)}`);
  const secret = generateToken();
  const entry = { author, role, sections: context.getList("sections") } as const;
  const line = formatTokenLine(`sha256:${computeSha256(secret)}`, entry);
  const warnings = await listSectionWarnings(context, entry.sections);
  const file = ensureTokenFile(context);
  const { text } = existsSync(file) ? readTokenFile(file) : { text: "" };
  appendFileSync(file, `${/[^\n]$/.test(text) ? "\n" : ""}${line}\n`, { mode: 0o600 });
  context.printResult({ token: secret, ...entry, file, ...warnings.length > 0 && { warnings } }, () => secret);
  if (context.flags.json) return;
  for (const warning of warnings) console.error(escapeControlCharacters(`Warning: ${warning}`));
  console.error(`Copy the token now: ${file} stores only its hash.`);
}

/** Returns a warning for each of `sections` that has no page. It is not an error, since the token can create it. */
async function listSectionWarnings(context: CommandContext, sections: string[] = []): Promise<string[]> {
  if (!sections.length || !context.hasWiki || context.remote) return [];
  const { db } = await context.openWiki({ isReadOnly: true });
  return sections.flatMap((section) => findMissingSectionError({ db, scope: AccessScope.ALL }, section) ?? [])
    .map(({ message }) => `${message}.`);
}

function listTokens(context: CommandContext): void {
  const tokens = readTokenFile(ensureTokenFile(context)).entries.map(toTokenSummary);
  context.printResult(
    { tokens },
    () => tokens.map(({ id, author, role, sections }) => [id, author, role, sections].join("\t").trimEnd()),
  );
}

/** Revokes every token whose author or id is `authorOrId`. Throws `not_found` if none matches. */
function revokeTokens(context: CommandContext, authorOrId: string): void {
  const file = ensureTokenFile(context);
  const { text, entries } = readTokenFile(file);
  const revoked = entries.filter((entry) => entry.author === authorOrId || toTokenSummary(entry).id === authorOrId);
  if (!revoked.length) {
    throw new WikiError("not_found", `no token in ${file} has the author or id ${quoteValue(authorOrId)}`);
  }
  const lines = text.split(/(?<=\n|\r(?!\n))/).filter((_, index) => !revoked.some(({ line }) => line === index + 1));
  // Overwrite instead of renaming, because the file may be a bind mount or a symbolic link. A server that reads a
  // partially written file accepts fewer tokens, never more.
  writeFileSync(file, lines.join(""));
  context.printResult(
    { revoked: revoked.map(toTokenSummary) },
    () => `Revoked ${formatCountWithNoun(revoked.length, "token")}`,
  );
}

function toTokenSummary(
  { sha256, author, role, sections }: TokenEntry,
): { id: string } & Omit<TokenEntry, "sha256" | "line"> {
  return { id: sha256.slice(0, 8), author, role, sections };
}
