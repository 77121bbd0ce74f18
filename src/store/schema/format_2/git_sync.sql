-- Format 2: git sync.

-- The URL of the remote that `head` came from. A different URL is a new binding, not a rewritten history.
ALTER TABLE replicas ADD COLUMN remote_url TEXT;
UPDATE replicas SET remote_url = status ->> 'url' WHERE kind = 'git';

-- Files in the tree of `head` that sync skipped. Their bases are older versions, so a push must not change them.
CREATE TABLE git_skipped_files (
  replica_id INTEGER NOT NULL,
  name TEXT NOT NULL,
  PRIMARY KEY (replica_id, name)
) STRICT, WITHOUT ROWID;

-- Format 1 had no escapes in file names. The names that it synced or imported are still read literally.
CREATE TABLE literal_file_keys (key TEXT PRIMARY KEY) STRICT, WITHOUT ROWID; -- as in replica_bases
INSERT INTO literal_file_keys SELECT DISTINCT key FROM replica_bases WHERE instr(name, '%');
