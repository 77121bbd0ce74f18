-- `key` is always pathKey(path). Times are ISO 8601 in UTC with milliseconds, so they sort as text.
-- A CHECK on a busy table spells its values out, since a list after IN is made into an index anew for each row.

CREATE TABLE meta (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;

-- Live pages. An id stays with its page through moves, and through a delete and a later write at the same path.
-- The current revision's facts are repeated here so that lists and filters read one table.
CREATE TABLE pages (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key TEXT NOT NULL UNIQUE,
  path TEXT NOT NULL,
  revision_id INTEGER NOT NULL,
  rev INTEGER NOT NULL,
  title TEXT NOT NULL,
  declared_title TEXT, -- `title:` in the front matter
  kind TEXT, -- `kind:` in the front matter, lower-cased
  size INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  author TEXT NOT NULL,
  created_at TEXT NOT NULL,
  updated_at TEXT NOT NULL
) STRICT;
CREATE INDEX pages_by_update ON pages (updated_at);

CREATE TABLE page_tags (
  page_id INTEGER NOT NULL,
  tag TEXT NOT NULL, -- as pathKey folds it
  PRIMARY KEY (page_id, tag)
) STRICT, WITHOUT ROWID;

-- (key, rev) is a revision's present address. A move changes it and leaves the former one in old_addresses.
CREATE TABLE revisions (
  id INTEGER PRIMARY KEY,
  page_id INTEGER NOT NULL,
  key TEXT NOT NULL,
  path TEXT NOT NULL,
  rev INTEGER NOT NULL,
  title TEXT NOT NULL,
  size INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  author TEXT NOT NULL,
  comment TEXT NOT NULL,
  created_at TEXT NOT NULL,
  archived_at TEXT, -- NULL while it is current
  UNIQUE (key, rev)
) STRICT;
CREATE INDEX revisions_by_author ON revisions (author, key);

-- UTF-8 as a BLOB, since the driver ends TEXT at a NUL. A purged revision has no row.
CREATE TABLE bodies (revision_id INTEGER PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

CREATE TABLE old_addresses (
  key TEXT NOT NULL,
  rev INTEGER NOT NULL,
  path TEXT NOT NULL,
  revision_id INTEGER NOT NULL,
  PRIMARY KEY (key, rev)
) STRICT, WITHOUT ROWID;

-- Paths that had a page and have none now.
CREATE TABLE departures (
  key TEXT PRIMARY KEY,
  path TEXT NOT NULL,
  page_id INTEGER NOT NULL,
  reason TEXT NOT NULL CHECK (reason IN ('delete', 'move')),
  author TEXT NOT NULL,
  comment TEXT NOT NULL,
  at TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Every page and every section above one, with counters, so that a tree level costs what it returns.
CREATE TABLE nodes (
  parent_key TEXT NOT NULL,
  key TEXT NOT NULL,
  path TEXT NOT NULL,
  pages INTEGER NOT NULL,
  children INTEGER NOT NULL,
  PRIMARY KEY (parent_key, key)
) STRICT, WITHOUT ROWID;

-- The feed. A row keeps the path and number that held when it was written.
CREATE TABLE changes (
  seq INTEGER PRIMARY KEY,
  op TEXT NOT NULL CHECK (op = 'write' OR op = 'delete' OR op = 'move' OR op = 'restore' OR op = 'file' OR op = 'log'),
  key TEXT NOT NULL,
  path TEXT NOT NULL,
  from_key TEXT, -- of a move
  from_path TEXT,
  page_id INTEGER,
  rev INTEGER,
  sha256 TEXT,
  before_id INTEGER, -- the revision or file version before the change; NULL if there was none
  after_id INTEGER, -- and after it; NULL if there is none
  author TEXT NOT NULL,
  via TEXT NOT NULL,
  run TEXT NOT NULL,
  comment TEXT NOT NULL,
  at TEXT NOT NULL
) STRICT;
CREATE INDEX changes_by_run ON changes (run);
CREATE INDEX changes_by_page ON changes (page_id);

-- Changes that an undo has reversed, so that a second undo leaves them. `by` is that undo's time and run.
CREATE TABLE undone (seq INTEGER PRIMARY KEY, page_id INTEGER, by TEXT NOT NULL) STRICT;
CREATE INDEX undone_by_undo ON undone (by, page_id);

-- Mirror files that a committed change has yet to write (revision_id is set) or remove.
CREATE TABLE mirror_queue (id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, revision_id INTEGER) STRICT;

-- The outcome of each write that carried an Idempotency-Key.
CREATE TABLE receipts (
  key TEXT PRIMARY KEY,
  request_sha256 TEXT NOT NULL,
  outcome TEXT NOT NULL,
  at TEXT NOT NULL
) STRICT;
CREATE INDEX receipts_by_time ON receipts (at);
