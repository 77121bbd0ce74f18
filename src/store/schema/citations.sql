-- The entries of `code:`. Their states depend on the reader's checkout, so none is stored.
CREATE TABLE citations (
  page_id INTEGER NOT NULL,
  position INTEGER NOT NULL,
  entry TEXT NOT NULL,
  prefix TEXT NOT NULL, -- every file that it covers is this path or lies below it
  PRIMARY KEY (page_id, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX citations_by_prefix ON citations (prefix);

-- Pages with `pinned: true`, which open a briefing.
CREATE TABLE pinned_pages (page_id INTEGER PRIMARY KEY) STRICT;
