-- Format 2: purge. These tables identify purged content without storing it, so that sync and import can reject it.

CREATE TABLE purged_hashes (sha256 TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
INSERT OR IGNORE INTO purged_hashes
SELECT sha256 FROM revisions
WHERE size > 2 AND id IN (SELECT id.value FROM meta, json_each(meta.value) id WHERE name = 'purged');

CREATE TABLE purged_fragments (
  byte_length INTEGER NOT NULL,
  checksum INTEGER NOT NULL, -- 16 bits of a rolling hash; it selects the offsets at which `hash` is computed
  salt BLOB NOT NULL,
  hash BLOB NOT NULL -- scrypt
) STRICT;
