-- A place outside the store that holds a section's files: a folder, a git repository, or all that was ever imported.
CREATE TABLE replicas (
  id INTEGER PRIMARY KEY,
  kind TEXT NOT NULL CHECK (kind IN ('import', 'sync', 'git')),
  key TEXT NOT NULL, -- of the section
  location TEXT NOT NULL, -- a folder's real path, or ''
  bound_seq INTEGER NOT NULL, -- the feed's end when it was bound; older history is not sent
  sent_seq INTEGER NOT NULL DEFAULT 0, -- it has every change up to here
  head TEXT, -- the commit whose files the bases are
  status TEXT, -- JSON, for people
  UNIQUE (kind, key, location)
) STRICT;

-- What a replica held at a path when it was last seen: the ancestor of a three-way merge.
CREATE TABLE replica_bases (
  replica_id INTEGER NOT NULL,
  key TEXT NOT NULL, -- of the path as a file, so a page's ends in .md
  name TEXT NOT NULL, -- as the replica spells it
  sha256 TEXT NOT NULL,
  seq INTEGER NOT NULL, -- changes after this one were made with it in view
  revision_id INTEGER, -- a revision with this text
  bytes BLOB, -- or else the text itself; NULL for a file
  PRIMARY KEY (replica_id, key)
) STRICT;

-- A purge cannot tell which of these texts share what it removes. Without one, a merge is a conflict and loses nothing.
CREATE INDEX replica_bases_with_bytes ON replica_bases (key) WHERE bytes IS NOT NULL;
CREATE TRIGGER purge_bases AFTER DELETE ON bodies BEGIN
  UPDATE replica_bases SET bytes = NULL WHERE bytes IS NOT NULL AND '/' || key NOT GLOB '*/log.md';
END;

-- Commits that were offered to the host. A push may land although its sender never learns of it.
CREATE TABLE offered_commits (
  replica_id INTEGER NOT NULL,
  sha TEXT NOT NULL,
  seq INTEGER NOT NULL, -- it has every change up to here
  PRIMARY KEY (replica_id, sha)
) STRICT, WITHOUT ROWID;

-- File names that their path does not give back: NFD, `.MD`, `.mdx`.
CREATE TABLE spellings (
  key TEXT PRIMARY KEY, -- as in replica_bases
  path TEXT NOT NULL, -- of the page or file
  name TEXT NOT NULL -- from the root
) STRICT, WITHOUT ROWID;
