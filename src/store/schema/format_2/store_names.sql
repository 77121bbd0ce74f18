-- Format 2: standard names for the store tables.

-- The paths whose last page was deleted or moved.
ALTER TABLE departures RENAME TO tombstones;

-- The entries of each log.md. The row at position 0 is the preamble.
ALTER TABLE log_pieces RENAME TO log_entries;

-- The result of each write that had an Idempotency-Key.
ALTER TABLE receipts RENAME TO idempotency_records;
DROP INDEX receipts_by_time;
CREATE INDEX idempotency_records_by_time ON idempotency_records (at);
