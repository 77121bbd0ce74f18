-- Format 2: standard names for the sync tables.

-- File names that cannot be derived from their wiki path: NFD, `.MD`, `.mdx`.
ALTER TABLE spellings RENAME TO original_file_names;

-- Commits whose push was started. A push can succeed although the process never receives the result.
ALTER TABLE offered_commits RENAME TO pending_pushes;
