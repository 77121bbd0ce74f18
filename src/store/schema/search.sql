-- The search index. All of it is derived from the live pages.

-- What ranks a page exactly and places its snippet, without its text.
CREATE TABLE search_entries (
  page_id INTEGER PRIMARY KEY,
  fingerprint BLOB NOT NULL,
  bands TEXT NOT NULL, -- a JSON array of the hashes that near duplicates share
  superseded INTEGER NOT NULL,
  superseded_by TEXT,
  headings TEXT NOT NULL,
  postings TEXT NOT NULL,
  places BLOB NOT NULL
) STRICT;

-- Pages whose entry has changed or gone since a segment took it. A search reads their entries instead.
CREATE TABLE search_pending (
  page_id INTEGER PRIMARY KEY,
  stamp INTEGER NOT NULL, -- random, so it names one state of the entry even after a rollback
  bytes INTEGER NOT NULL -- of its postings
) STRICT;

-- The entries of many pages, turned into lists by term. Only `pages` ever changes, and it only shrinks.
CREATE TABLE search_segments (
  id INTEGER PRIMARY KEY, -- random
  bytes_a_page REAL NOT NULL,
  first_block INTEGER NOT NULL, -- it holds the bands, and the blocks of terms follow it
  last_block INTEGER NOT NULL,
  pages BLOB NOT NULL, -- the ids whose postings here still count, of 32 bits each. No id is in two segments
  last_terms TEXT NOT NULL -- of each block, with spaces between
) STRICT;

CREATE TABLE search_blocks (id INTEGER PRIMARY KEY, terms TEXT NOT NULL, numbers BLOB NOT NULL) STRICT;
