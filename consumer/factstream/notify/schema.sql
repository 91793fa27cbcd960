-- What a notifier keeps beside the monitor's tables, whose schema.sql explains `padding`. A
-- `post` is a message's key, hashed as it is there.

-- One row. `since` is the time from which results count.
CREATE TABLE notifier (format_version INTEGER NOT NULL, since REAL NOT NULL);

-- Messages that got a result, and have not been compared with `cases` since.
CREATE TABLE changed (post BLOB NOT NULL UNIQUE);

-- Open cases, as hashes of what their last event said. They outlast the messages, so that a
-- deletion withdraws a case of any age.
CREATE TABLE cases (
    post BLOB PRIMARY KEY,
    whole BLOB NOT NULL,
    text BLOB NOT NULL,
    review BLOB NOT NULL,
    verdict BLOB NOT NULL
) WITHOUT ROWID;

-- Claims, as their last alert had them. `seen_at` is when each was last spreading.
CREATE TABLE alerts (
    claim TEXT PRIMARY KEY,
    label TEXT NOT NULL,
    authors INTEGER NOT NULL,
    seen_at REAL NOT NULL
) WITHOUT ROWID;

-- Events that wait. Those of one `subject`, a case or a claim, go in the order of their numbers.
-- `post` is the message whose words the event holds.
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    subject BLOB NOT NULL,
    post BLOB,
    made_at REAL NOT NULL,
    due_at REAL NOT NULL,
    first_failed_at REAL,
    failures INTEGER NOT NULL DEFAULT 0,
    refusals INTEGER NOT NULL DEFAULT 0,
    cause TEXT,
    padding BLOB NOT NULL,
    event TEXT NOT NULL
);
CREATE INDEX outbox_by_subject ON outbox (subject, number);
CREATE INDEX outbox_by_post ON outbox (post);
CREATE INDEX outbox_by_due ON outbox (due_at);
CREATE INDEX outbox_by_refusals ON outbox (refusals, made_at);
