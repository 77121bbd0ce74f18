-- The writer's checkout: its repository's normalized name, its branch (NULL if detached) and its HEAD (NULL if unborn).
ALTER TABLE changes ADD COLUMN repo TEXT;
ALTER TABLE changes ADD COLUMN branch TEXT;
ALTER TABLE changes ADD COLUMN commit_sha TEXT;

-- The checkout that each page was last written or confirmed in. It is primary data, and outlives a deleted page.
CREATE TABLE page_origins (page_id INTEGER PRIMARY KEY, repo TEXT NOT NULL, branch TEXT, commit_sha TEXT, at TEXT NOT NULL) STRICT;
CREATE INDEX page_origins_by_repo ON page_origins (repo);

-- `repo:` in the front matter, normalized. It overrides page_origins.repo.
CREATE TABLE declared_repositories (page_id INTEGER PRIMARY KEY, repo TEXT NOT NULL) STRICT;
CREATE INDEX declared_repositories_by_repo ON declared_repositories (repo);
