import { randomBytes } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { computeSha256, decodeText, LIMITS, logMessage, parsePath, quoteValue, WikiError } from "../core/mod.ts";
import type { CallerRole } from "../operations/mod.ts";

/** One line of a token file: `token author [read|write] [sections=a,b]`. */
export interface TokenEntry {
  sha256: string;
  author: string;
  role: CallerRole;
  /** The top-level sections that the token may access. Absent if it may access the whole wiki. */
  sections?: string[];
  /** The 1-based line number in the file. */
  line: number;
}

const HASH_PREFIX = /^sha256:/i;

/** Throws `bad_request` for a malformed line. The message has the line number and omits the token. */
export function parseTokenFile(text: string): TokenEntry[] {
  const entries = new Map<string, TokenEntry>();
  text.split(/\r\n?|\n/).forEach((content, index) => {
    const words = content.replace(/(^|\s)#.*/, "").trim().split(/\s+/).filter(Boolean);
    if (words.length === 0) return;
    const line = index + 1;
    try {
      const entry = { ...parseEntry(words), line };
      if (entries.has(entry.sha256)) throw new Error(`repeats the token of line ${entries.get(entry.sha256)!.line}`);
      entries.set(entry.sha256, entry);
    } catch (error) {
      throw new WikiError("bad_request", `line ${line} ${(error as Error).message}`);
    }
  });
  return [...entries.values()];
}

function parseEntry(
  [token, author, role = "write", sectionsField, ...extraFields]: string[],
): Omit<TokenEntry, "line"> {
  if (!author || extraFields.length || (sectionsField && !sectionsField.startsWith("sections="))) {
    throw new Error("is not `token author [read|write] [sections=a,b]`");
  }
  const lowerRole = role.toLowerCase();
  if (lowerRole !== "read" && lowerRole !== "write") {
    throw new Error("has a role other than read or write (an author is one word)");
  }
  if (HASH_PREFIX.test(token) && !/^.{7}[0-9a-f]{64}$/i.test(token)) {
    throw new Error("needs 64 hex digits after sha256:");
  }
  if (author.length > LIMITS.authorChars || /\p{Cc}/u.test(author)) throw new Error("has an author that is not a name");
  return {
    sha256: HASH_PREFIX.test(token) ? token.slice(7).toLowerCase() : computeSha256(token),
    author: author.normalize("NFC"),
    role: lowerRole,
    sections: sectionsField?.slice("sections=".length).split(",").map(parseSection),
  };
}

function parseSection(encoded: string): string {
  const section = parsePath(decodeURIComponent(encoded));
  if (section.includes("/")) throw new Error(`names ${quoteValue(section)}, which is not a top-level section`);
  return section;
}

/** Formats a token file line. Throws `bad_request` if the result would not parse. */
export function formatTokenLine(
  token: string,
  { author, role, sections }: Omit<TokenEntry, "sha256" | "line">,
): string {
  if (!/^[^\s#]\S*$/.test(author)) {
    throw new WikiError("bad_request", `an author must be one word, got ${quoteValue(author)}`);
  }
  const encodedSections = sections?.map((section) => section.replace(/[\s,%]/g, encodeURIComponent));
  const line = [token, author, role, ...encodedSections ? [`sections=${encodedSections}`] : []].join(" ");
  parseTokenFile(line);
  return line;
}

export function generateToken(): string {
  return `wiki_${randomBytes(24).toString("base64url")}`;
}

/** A token file that is reloaded whenever it changes, so that adding or revoking a token needs no restart. */
export class TokenFile {
  #entries: TokenEntry[];
  #fileStamp: string;

  /** Throws if the file is missing or malformed. */
  constructor(readonly file: string) {
    this.#fileStamp = this.#readFileStamp();
    this.#entries = readTokenFile(file).entries;
  }

  /** Returns the entry for `token`. Compares hashes to prevent timing attacks. */
  findByToken(token: string): TokenEntry | undefined {
    return this.findByHash(computeSha256(token));
  }

  findByHash(hash: string): TokenEntry | undefined {
    this.#reloadIfChanged();
    return this.#entries.find((entry) => entry.sha256 === hash);
  }

  #reloadIfChanged(): void {
    const stamp = this.#readFileStamp();
    if (stamp === this.#fileStamp) return;
    this.#fileStamp = stamp;
    try {
      this.#entries = readTokenFile(this.file).entries;
    } catch (error) {
      // Fail closed: the edit that made the file invalid may have been a revocation.
      this.#entries = [];
      logMessage("error", "no token is accepted until the token file is fixed", { cause: (error as Error).message });
    }
  }

  #readFileStamp(): string {
    const stat = statSync(this.file, { throwIfNoEntry: false });
    return `${stat?.ino} ${stat?.size} ${stat?.mtimeMs}`;
  }
}

export function readTokenFile(file: string): { text: string; entries: TokenEntry[] } {
  try {
    const text = decodeText(readFileSync(file), "it");
    return { text, entries: parseTokenFile(text) };
  } catch (error) {
    throw new WikiError("bad_request", `token file ${file}: ${(error as Error).message}`);
  }
}

/**
 * Creates `file` with the owner's token, unless it exists. The token is stored in plain text so that the owner can read
 * it.
 */
export function createOwnerTokenFile(file: string): void {
  const line = formatTokenLine(generateToken(), { author: "owner", role: "write" });
  try {
    writeFileSync(file, `${line}\n`, { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as { code?: string }).code !== "EEXIST") throw error;
  }
}
