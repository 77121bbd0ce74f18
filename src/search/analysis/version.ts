// Separate from analyzer.ts because start-up loads these constants.

/**
 * Increment it whenever a page or its links would be indexed differently, or a page would be split into other passages.
 * An index of another version is rebuilt.
 */
export const ANALYZER_VERSION = 6;

/** The Snowball stemmers that the `-languages` setting accepts. English and Russian always apply. */
export const STEMMER_LANGUAGES: readonly string[] = `arabic armenian basque catalan czech danish dutch english finnish
  french german hungarian irish italian norwegian portuguese romanian russian slovene spanish swedish tamil turkish`
  .split(/\s+/);
