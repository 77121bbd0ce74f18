-- Each wiki's log.md, as the pieces that make it up when joined in order: a preamble, then an entry a row.
CREATE TABLE log_pieces (
  wiki_key TEXT NOT NULL, -- '' for the root
  position INTEGER NOT NULL, -- 0 is the preamble
  bytes BLOB NOT NULL,
  PRIMARY KEY (wiki_key, position)
) STRICT;

CREATE TABLE logs (key TEXT PRIMARY KEY, wiki TEXT NOT NULL) STRICT, WITHOUT ROWID;
