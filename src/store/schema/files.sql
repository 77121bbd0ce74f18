-- Live files.
CREATE TABLE files (
  key TEXT PRIMARY KEY,
  path TEXT NOT NULL,
  version_id INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  size INTEGER NOT NULL,
  author TEXT NOT NULL,
  updated_at TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- All bytes that a path has held, so that (path, sha256) stays an address.
CREATE TABLE file_versions (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL,
  sha256 TEXT NOT NULL,
  UNIQUE (key, sha256)
) STRICT;

CREATE TABLE blobs (sha256 TEXT NOT NULL UNIQUE, bytes BLOB NOT NULL) STRICT;
