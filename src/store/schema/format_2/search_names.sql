-- Format 2: standard names for the search and embedding tables.

ALTER TABLE search_entries RENAME COLUMN places TO positions;
ALTER TABLE search_segments RENAME COLUMN bytes_a_page TO bytes_per_page;
ALTER TABLE search_blocks RENAME COLUMN numbers TO lists;

DROP TRIGGER forget_purged;
DROP TRIGGER forget_passages;
DROP TRIGGER forget_vector;

-- Unreported warnings that the page `page_id`, created by `run`, paraphrases the older page `duplicate_id`.
ALTER TABLE twins RENAME TO semantic_duplicates;
ALTER TABLE semantic_duplicates RENAME COLUMN twin_id TO duplicate_id;
DROP INDEX twins_by_run;
CREATE INDEX semantic_duplicates_by_run ON semantic_duplicates (run);

-- A vector reveals much of its text, so it is deleted with the last passage that uses it, and immediately by a purge.
CREATE TRIGGER delete_embedded_page AFTER DELETE ON bodies BEGIN
  DELETE FROM embedded_pages WHERE revision_id = old.revision_id;
END;
CREATE TRIGGER delete_page_passages AFTER DELETE ON embedded_pages BEGIN
  DELETE FROM passages WHERE page_id = old.page_id;
  DELETE FROM semantic_duplicates WHERE page_id = old.page_id;
END;
CREATE TRIGGER delete_unused_vector AFTER DELETE ON passages BEGIN
  DELETE FROM vectors WHERE hash = old.hash AND NOT EXISTS (SELECT 1 FROM passages WHERE hash = old.hash);
END;

-- The keys of `ModelSetting`. json_patch removes a key whose value is null, so a URL source gets no `directory`.
UPDATE meta SET value = json_patch(value, json_object(
  'unrelated', NULL,
  'baselineCosine', value -> 'unrelated',
  'source', json_object('folder', NULL, 'directory', value ->> '$.source.folder')
)) WHERE name = 'model';
