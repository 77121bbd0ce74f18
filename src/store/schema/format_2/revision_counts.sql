-- The number of revisions by author and by the top-level section of their current path. Derived.
CREATE TABLE revision_counts (
  author TEXT NOT NULL,
  section_key TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (author, section_key)
) STRICT, WITHOUT ROWID;

INSERT INTO revision_counts SELECT author, substr(key, 1, instr(key || '/', '/') - 1), count(*) FROM revisions GROUP BY 1, 2;

CREATE TRIGGER count_new_revision AFTER INSERT ON revisions BEGIN
  INSERT INTO revision_counts VALUES (new.author, substr(new.key, 1, instr(new.key || '/', '/') - 1), 1)
  ON CONFLICT DO UPDATE SET count = count + 1;
END;

-- An empty row is deleted, since a purge may have renamed its author or section.
CREATE TRIGGER recount_revision AFTER UPDATE OF key, author ON revisions BEGIN
  INSERT INTO revision_counts VALUES (new.author, substr(new.key, 1, instr(new.key || '/', '/') - 1), 1)
  ON CONFLICT DO UPDATE SET count = count + 1;
  UPDATE revision_counts SET count = count - 1
  WHERE author = old.author AND section_key = substr(old.key, 1, instr(old.key || '/', '/') - 1);
  DELETE FROM revision_counts
  WHERE author = old.author AND section_key = substr(old.key, 1, instr(old.key || '/', '/') - 1) AND count = 0;
END;
