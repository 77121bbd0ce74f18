-- Format 2: anchors, the links of canvases, and skipped files.

-- The anchors of a page and its links that have an anchor, each as a JSON array. Derived.
CREATE TABLE page_anchors (page_id INTEGER PRIMARY KEY, anchors TEXT NOT NULL, links TEXT) STRICT;

-- The links of each JSON Canvas file. `name` is the last segment of the target's key, without `.md`. Derived.
CREATE TABLE canvas_links (
  name TEXT NOT NULL,
  file_key TEXT NOT NULL,
  lookup_key TEXT NOT NULL,
  PRIMARY KEY (name, file_key, lookup_key)
) STRICT, WITHOUT ROWID;
CREATE INDEX canvas_links_by_file ON canvas_links (file_key);

-- The files and directories that an import or a sync saw and did not store. A link to one is external, not broken.
CREATE TABLE skipped_files (key TEXT PRIMARY KEY, name TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX skipped_files_by_name ON skipped_files (name);
