-- The link index. All of it can be rebuilt from the pages and files.

-- What a link can lead to: each page and file under its last segment, and each alias of a page.
CREATE TABLE link_names (
  kind TEXT NOT NULL CHECK (kind = 'page' OR kind = 'file' OR kind = 'alias'),
  key TEXT NOT NULL,
  name TEXT NOT NULL,
  path TEXT NOT NULL,
  PRIMARY KEY (kind, key, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX link_names_by_name ON link_names (name, key);

-- What links ask for, with the answer. Links that must resolve alike share a goal, so it is resolved once.
CREATE TABLE link_goals (
  id INTEGER PRIMARY KEY,
  goal TEXT NOT NULL UNIQUE, -- a Goal as JSON
  state TEXT NOT NULL CHECK (
    state = 'page' OR state = 'file' OR state = 'section' OR state = 'broken' OR state = 'ambiguous' OR state = 'external'
  ),
  target_key TEXT
) STRICT;
CREATE INDEX link_goals_by_answer ON link_goals (state, target_key);

-- Each look-up that a goal's answer rests on. A change to link_names resolves only the goals that it could alter.
CREATE TABLE link_probes (probe TEXT NOT NULL, goal_id INTEGER NOT NULL, PRIMARY KEY (probe, goal_id)) STRICT, WITHOUT ROWID;
CREATE INDEX link_probes_by_goal ON link_probes (goal_id);

-- A page's first link to each goal.
CREATE TABLE links (
  page_id INTEGER NOT NULL,
  goal_id INTEGER NOT NULL,
  position INTEGER NOT NULL,
  line INTEGER NOT NULL,
  target TEXT NOT NULL,
  PRIMARY KEY (page_id, goal_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_goal ON links (goal_id);

-- The entries of `sources:`.
CREATE TABLE cited_sources (
  page_id INTEGER NOT NULL,
  position INTEGER NOT NULL,
  path TEXT NOT NULL,
  etag TEXT,
  PRIMARY KEY (page_id, position)
) STRICT, WITHOUT ROWID;

-- Findings that follow from a page's text alone.
CREATE TABLE page_findings (
  page_id INTEGER NOT NULL,
  position INTEGER NOT NULL,
  kind TEXT NOT NULL,
  line INTEGER,
  message TEXT NOT NULL,
  PRIMARY KEY (page_id, position)
) STRICT, WITHOUT ROWID;
