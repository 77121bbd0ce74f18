-- Format 2: ids of transactions and moves, and link redirects.

-- The `seq` of the transaction's first change.
ALTER TABLE changes ADD COLUMN transaction_id INTEGER NOT NULL DEFAULT 0;
-- The `seq` of a move's first change. Set on its moved pages and files, and on its link rewrites, whose `op` is 'write'.
ALTER TABLE changes ADD COLUMN move_id INTEGER;
-- A JSON array of the section keys that a generated comment names. NULL for a user's comment.
ALTER TABLE changes ADD COLUMN comment_sections TEXT;

-- Format 1 has no ids. Consecutive changes with the same time and run are one transaction.
UPDATE changes SET transaction_id = derived.id FROM (
  SELECT seq, max(iif(is_first, seq, 0)) OVER (ORDER BY seq) AS id FROM (
    SELECT seq, at || run IS NOT lag(at || run) OVER (ORDER BY seq) AS is_first FROM changes)
) derived WHERE derived.seq = changes.seq;

-- Consecutive moved pages and files of one transaction are one move.
UPDATE changes SET move_id = derived.id FROM (
  SELECT seq, max(iif(is_first, seq, 0)) OVER (ORDER BY seq) AS id FROM (
    SELECT seq, seq = transaction_id OR lag(seq) OVER (ORDER BY seq) IS NOT seq - 1 AS is_first
    FROM changes WHERE from_key IS NOT NULL)
) derived WHERE derived.seq = changes.seq;

-- A link rewrite follows its move in the same transaction, and its comment starts with that move's source path.
UPDATE changes SET move_id = moved.move_id, comment_sections = json_array(
  substr(moved.from_key, 1, instr(moved.from_key || '/', '/') - 1), substr(moved.key, 1, instr(moved.key || '/', '/') - 1))
FROM (SELECT seq, max(iif(from_key IS NULL, 0, seq)) OVER (ORDER BY seq) AS moved_seq FROM changes) derived
JOIN changes moved ON moved.seq = derived.moved_seq
WHERE derived.seq = changes.seq AND changes.op = 'write' AND changes.transaction_id = moved.transaction_id
  AND changes.comment GLOB 'move * → *'
  AND instr(moved.from_key, fold(substr(changes.comment, 6, instr(changes.comment, ' → ') - 6))) = 1;

-- A format-1 process that is still running would record changes with no ids and no comment sections.
CREATE TRIGGER reject_format_1_writer BEFORE INSERT ON changes WHEN new.transaction_id = 0 BEGIN
  SELECT raise(ABORT, 'a newer whywiki has upgraded this wiki; upgrade and restart this process');
END;

CREATE INDEX changes_by_move ON changes (move_id) WHERE move_id IS NOT NULL;
CREATE INDEX changes_by_revision ON changes (after_id) WHERE page_id IS NOT NULL;

-- Changes that an undo has reversed, so that a second undo skips them.
CREATE TABLE undone_changes (
  seq INTEGER PRIMARY KEY,
  undo_id INTEGER -- the undo's transaction id; NULL if it recorded no change
) STRICT;
CREATE INDEX undone_changes_by_undo ON undone_changes (undo_id);

INSERT INTO undone_changes
SELECT undone.seq, transactions.id FROM undone
LEFT JOIN (SELECT at || ' ' || run AS name, max(transaction_id) AS id FROM changes GROUP BY 1) transactions ON name = by;
DROP TABLE undone;

-- Format 1 did not record undone file changes. The undo's own change to the file names their run, or author and time.
WITH file_changes AS MATERIALIZED (SELECT * FROM changes WHERE op = 'file' AND from_key IS NULL)
INSERT OR IGNORE INTO undone_changes
SELECT original.seq, undo.transaction_id FROM file_changes undo JOIN file_changes original USING (key)
WHERE original.seq < undo.transaction_id
  AND (undo.comment = 'undo run ' || original.run OR instr(undo.comment, 'undo ' || original.author || ' since ') = 1
    AND original.at >= substr(undo.comment, length(original.author) + 13))
  AND NOT EXISTS (SELECT 1 FROM file_changes redo
    WHERE redo.key = undo.key AND redo.seq > undo.seq AND redo.comment = 'undo run ' || undo.run AND undo.run <> original.run);

-- Where a link leads that a move left as written. It is not derived: the page's text does not give the destination.
CREATE TABLE link_redirects (
  page_id INTEGER NOT NULL,
  kind TEXT NOT NULL, -- of the link: 'wiki' or 'url'
  target TEXT NOT NULL, -- as written, decoded
  destination_type TEXT NOT NULL CHECK (destination_type IN ('page', 'file')), -- a section counts as a page
  destination_path TEXT NOT NULL,
  is_active INTEGER NOT NULL, -- whether the page's current text has the link
  PRIMARY KEY (page_id, kind, target)
) STRICT, WITHOUT ROWID;

-- The target of an inactive redirect may come from the purged text.
CREATE TRIGGER purge_link_redirects AFTER DELETE ON bodies BEGIN
  DELETE FROM link_redirects WHERE NOT is_active AND page_id = (SELECT page_id FROM revisions WHERE id = old.revision_id);
END;
