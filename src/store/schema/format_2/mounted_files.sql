-- Format 2: repository mode.

-- The files of the mounted directory when the store last matched it.
CREATE TABLE mounted_files (
  name TEXT PRIMARY KEY,
  stamp TEXT, -- its size, inode and times; NULL if only its content can show whether it changed
  skip_reason TEXT -- why it has no page
) STRICT, WITHOUT ROWID;
