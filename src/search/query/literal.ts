import { Buffer } from "node:buffer";
import { encodeText, yieldToEventLoop } from "../../core/mod.ts";
import {
  buildPageCondition,
  combineConditions,
  isSearchIndexComplete,
  type PageFilter,
  readLanguages,
  type ScopedDatabase,
  Sql,
  sql,
  toSqlList,
} from "../../store/mod.ts";
import { Analyzer, dropStopWords, listIdentifiers, PAGE_ID_MASK, parseQueryWords } from "../analysis/mod.ts";
import { ScopedTextIndex } from "./scoped_text_index.ts";

/** The number of page ids that are scanned before yielding to the event loop. */
const SCAN_BATCH_SIZE = 2000;
/** The newest pages are scanned without the index. A frequent literal matches many terms, but soon reaches the limit. */
const FIRST_SCAN_SIZE = 100;
const MAX_LOOKED_UP_IDENTIFIERS = 3;
/** With this many candidates, reading them costs less than another lookup. */
const FEW_CANDIDATES = 50;
const LINE_ENDINGS = ["\n", "\r\n", "\r"];

/** Returns the UTF-8 encodings that match `literal`: as typed, NFC and NFD, with each type of line ending. */
export function listLiteralEncodings(literal: string): Buffer[] {
  const normalForms = [literal, literal.normalize("NFC"), literal.normalize("NFD")];
  const variants = normalForms.flatMap((
    text,
  ) => [text, ...LINE_ENDINGS.map((ending) => text.replace(/\r\n?|\n/g, ending))]);
  return [...new Set(variants)].map((variant) => Buffer.from(encodeText(variant)));
}

/** Returns the ids of up to `limit` pages whose text contains `literal`, in descending order. */
export async function findPagesWithLiteral(
  scoped: ScopedDatabase,
  filter: PageFilter,
  literal: string,
  limit: number,
): Promise<number[]> {
  const { db } = scoped;
  const encodings = listLiteralEncodings(literal);
  const containsLiteral = new Sql(encodings.map(() => "instr(b.bytes, ?)").join(" OR "), encodings);
  const ids: number[] = [];
  const scanPages = (isInBatch: Sql) => {
    const rows = db.all<{ id: number }>(sql`
      SELECT p.id FROM pages p NOT INDEXED CROSS JOIN bodies b USING (revision_id)
      WHERE ${combineConditions(isInBatch, buildPageCondition(scoped, filter), containsLiteral)}
      ORDER BY p.id DESC LIMIT ${Math.min(limit - ids.length, SCAN_BATCH_SIZE)}`);
    ids.push(...rows.map(({ id }) => id));
  };
  const maxId = (db.getValue<number>(sql`SELECT max(id) FROM pages`) ?? 0) - FIRST_SCAN_SIZE;
  scanPages(sql`p.id > ${maxId}`);
  if (ids.length >= limit || maxId <= 0) return ids;
  const candidateIds = db.runInSnapshot(() => isSearchIndexComplete(db) ? findCandidateIds(scoped, literal) : undefined)
    ?.filter((id) => id <= maxId).sort((a, b) => b - a);
  for (let offset = 0; offset < (candidateIds?.length ?? maxId) && ids.length < limit; offset += SCAN_BATCH_SIZE) {
    if (offset) await yieldToEventLoop();
    scanPages(
      candidateIds
        ? sql`p.id IN ${toSqlList(candidateIds.slice(offset, offset + SCAN_BATCH_SIZE))}`
        : sql`p.id <= ${maxId - offset} AND p.id > ${maxId - offset - SCAN_BATCH_SIZE}`,
    );
  }
  return ids;
}

/** Returns the ids of a superset of the pages that contain `literal`, or undefined if the index cannot narrow them. */
function findCandidateIds(scoped: ScopedDatabase, literal: string): number[] | undefined {
  const index = new ScopedTextIndex(scoped, {});
  const term = findWholeWordTerm(scoped, literal);
  let ids = term === undefined ? undefined : index.listPostings(term).map((posting) => posting & PAGE_ID_MASK);
  // Unicode normalization can change the first or the last letter of an identifier.
  const identifiers = listIdentifiers(literal.normalize("NFC")).filter((identifier) => literal.includes(identifier));
  for (const identifier of identifiers.sort((a, b) => b.length - a.length).slice(0, MAX_LOOKED_UP_IDENTIFIERS)) {
    if (ids && ids.length <= FEW_CANDIDATES) break;
    const matchingIds = index.findPagesWithIdentifier(identifier.toLowerCase());
    ids = ids?.filter((id) => matchingIds.has(id)) ?? [...matchingIds];
  }
  return ids;
}

/** A word of `literal` with whitespace on both sides is a whole word in every matching page. Returns the longest. */
function findWholeWordTerm({ db }: ScopedDatabase, literal: string): string | undefined {
  const enclosedText = /\s.*\s/s.exec(literal)?.[0];
  if (!enclosedText) return undefined;
  const analyzer = Analyzer.getInstance(readLanguages(db));
  const parts = parseQueryWords(enclosedText, analyzer).flatMap((word) => word.isUnspaced ? [] : word.parts);
  return dropStopWords(parts).toSorted((a, b) => b.term.length - a.term.length)[0]?.term;
}
