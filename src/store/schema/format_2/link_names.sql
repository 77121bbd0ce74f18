-- Format 2: the names of the link index's tables, columns and indexes. No row changes.

-- Each distinct `LinkLookupKey`, as JSON, with its resolution. Links that share a key are resolved once.
ALTER TABLE link_goals RENAME TO link_lookups;
ALTER TABLE link_lookups RENAME COLUMN goal TO lookup_key;

-- The path keys and names that a resolution depends on. A change to link_names re-resolves only its dependents.
ALTER TABLE link_probes RENAME TO link_dependencies;
ALTER TABLE link_dependencies RENAME COLUMN probe TO dependency;
ALTER TABLE link_dependencies RENAME COLUMN goal_id TO lookup_id;

ALTER TABLE links RENAME COLUMN goal_id TO lookup_id;

-- SQLite cannot rename an index.
DROP INDEX link_goals_by_answer;
CREATE INDEX link_lookups_by_resolution ON link_lookups (state, target_key);
DROP INDEX link_probes_by_goal;
CREATE INDEX link_dependencies_by_lookup ON link_dependencies (lookup_id);
DROP INDEX links_by_goal;
CREATE INDEX links_by_lookup ON links (lookup_id);
