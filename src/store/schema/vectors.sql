-- Search by meaning. All of it is derived from the live pages by the model in `meta`, and none of it is text.

-- One row for each distinct passage text.
CREATE TABLE vectors (hash TEXT NOT NULL UNIQUE, vector BLOB NOT NULL) STRICT;

CREATE TABLE embedded_pages (
  stamp INTEGER PRIMARY KEY AUTOINCREMENT, -- only rises, so a process can read what is new to it
  page_id INTEGER NOT NULL UNIQUE,
  revision_id INTEGER NOT NULL UNIQUE,
  signs BLOB NOT NULL -- a bit for each number of each passage's vector
) STRICT;

CREATE TABLE passages (
  page_id INTEGER NOT NULL,
  ordinal INTEGER NOT NULL,
  hash TEXT NOT NULL,
  byte INTEGER NOT NULL,
  line INTEGER NOT NULL,
  PRIMARY KEY (page_id, ordinal)
) STRICT, WITHOUT ROWID;
CREATE INDEX passages_by_hash ON passages (hash);

-- Pages to embed or forget, highest priority first. It is filled from the feed, so a write does nothing for it.
CREATE TABLE embedding_queue (page_id INTEGER PRIMARY KEY, priority INTEGER NOT NULL) STRICT;
CREATE INDEX embedding_queue_by_priority ON embedding_queue (priority);

-- A new page that says what an older one does, until a writer has been told.
CREATE TABLE twins (page_id INTEGER NOT NULL, twin_id INTEGER NOT NULL, run TEXT NOT NULL, UNIQUE (page_id, twin_id)) STRICT;
CREATE INDEX twins_by_run ON twins (run);

-- A vector tells much of its text, so it goes with the last passage that has it, and at once with a purge.
CREATE TRIGGER forget_purged AFTER DELETE ON bodies BEGIN
  DELETE FROM embedded_pages WHERE revision_id = old.revision_id;
END;
CREATE TRIGGER forget_passages AFTER DELETE ON embedded_pages BEGIN
  DELETE FROM passages WHERE page_id = old.page_id;
  DELETE FROM twins WHERE page_id = old.page_id;
END;
CREATE TRIGGER forget_vector AFTER DELETE ON passages BEGIN
  DELETE FROM vectors WHERE hash = old.hash AND NOT EXISTS (SELECT 1 FROM passages WHERE hash = old.hash);
END;
