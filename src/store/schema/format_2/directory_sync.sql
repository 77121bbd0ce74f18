-- Format 2: directory sync.

-- The inode number and birth time of a synced file, which prove a rename. NULL if unknown.
ALTER TABLE replica_bases ADD COLUMN file_id TEXT;

-- The texts that may contain git's conflict markers, so that lint reads no others.
CREATE INDEX bodies_with_conflict_markers ON bodies (revision_id) WHERE instr(bytes, x'3c3c3c3c3c3c3c');
