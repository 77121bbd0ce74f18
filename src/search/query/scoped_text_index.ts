import { buildPageCondition, type PageFilter, type ScopedDatabase } from "../../store/mod.ts";
import { PAGE_ID_MASK } from "../analysis/mod.ts";
import { openTextIndex } from "../index/open_index.ts";
import type { TextIndex } from "../index/text_index.ts";

/** The index for one search. Postings are restricted to the scope and the filter, and counts to the scope. */
export class ScopedTextIndex {
  readonly #scopeIndex: TextIndex;
  readonly #filterIndex: TextIndex;

  constructor(scoped: ScopedDatabase, filter: PageFilter) {
    const restrictIndex = openTextIndex(scoped.db);
    const scopeCondition = buildPageCondition(scoped, {});
    const filterCondition = buildPageCondition(scoped, filter);
    const hasFilter = filterCondition.text !== scopeCondition.text;
    this.#scopeIndex = restrictIndex(scopeCondition);
    this.#filterIndex = hasFilter ? restrictIndex(filterCondition) : this.#scopeIndex;
  }

  /** The number of pages in scope. */
  get pageCount(): number {
    return this.#scopeIndex.pageCount;
  }

  /** An exclusive upper bound on the page ids in postings. */
  get pageIdBound(): number {
    return this.#filterIndex.pageIdBound;
  }

  /** Returns the `limit` postings of `term` with the highest weight. They are sorted unless `limit` is Infinity. */
  listPostings(term: string, limit = Infinity): readonly number[] {
    return this.#filterIndex.listPostings(term, limit);
  }

  /** Returns the first `limit` postings of the longer terms that start with `prefix`. A page may occur repeatedly. */
  listPrefixPostings(prefix: string, limit = Infinity): number[] {
    return this.#filterIndex.listPrefixPostings(prefix, limit);
  }

  /** Returns the ids of a superset of the pages whose text contains the lowercase `identifier` in any letter case. */
  findPagesWithIdentifier(identifier: string): Set<number> {
    return this.#filterIndex.findPagesWithIdentifier(identifier);
  }

  /** Whether any page that passes the filter contains `term`. */
  hasTerm(term: string): boolean {
    return this.listPostings(term, 1).length > 0;
  }

  /** Counts the pages in scope that contain `term`, regardless of the filter. */
  countPagesWithTerm(term: string): number {
    return this.#scopeIndex.countPagesWithTerm(term);
  }

  /** Returns the terms of the whole wiki that start with `prefix`. Check each with `hasTerm` before exposing it. */
  listUnscopedTerms(prefix: string): string[] {
    return this.#scopeIndex.listTerms(prefix);
  }

  /** Returns an array, indexed by page id, that has 1 for each page in `postingLists` and 0 for the others. */
  toPageFlags(...postingLists: (readonly number[])[]): Uint8Array {
    const flags = new Uint8Array(this.pageIdBound);
    for (const list of postingLists) {
      for (let index = 0; index < list.length; index++) flags[list[index] & PAGE_ID_MASK] = 1;
    }
    return flags;
  }
}
