-- The code spans of a page that may name a file or a symbol. Whether they do depends on the reader's checkout.
CREATE TABLE code_mentions (
  page_id INTEGER NOT NULL,
  name TEXT NOT NULL,
  word_hash INTEGER NOT NULL, -- the hash of the first word after the name's last slash
  line INTEGER NOT NULL, -- of the first occurrence
  PRIMARY KEY (page_id, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX code_mentions_by_word ON code_mentions (word_hash, name);

-- The globs of a rule file (`paths:`, `globs:` or `applyTo:`), as JSON arrays in the syntax of `code:`.
CREATE TABLE rule_globs (page_id INTEGER PRIMARY KEY, included TEXT NOT NULL, excluded TEXT NOT NULL) STRICT;

-- The status of a decision record that is not in force, such as "proposed" or "rejected".
CREATE TABLE record_statuses (page_id INTEGER PRIMARY KEY, status TEXT NOT NULL) STRICT;
