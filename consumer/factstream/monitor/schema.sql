-- Times are seconds since 1970. A key or an author is a hash, and a `version` is the JSON of
-- factstream_schemas.Version. claims.sql has the rest.
--
-- SQLite's secure_delete misses the copies of a row that stay behind when it moves between pages.
-- It never copies a row's overflow, so `padding` pushes all that users wrote out there.

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key BLOB NOT NULL UNIQUE,
    verdict_id BLOB NOT NULL,
    topic TEXT NOT NULL,
    label TEXT NOT NULL,
    checked_at REAL NOT NULL,
    posted_at REAL NOT NULL,
    version TEXT NOT NULL,
    author BLOB,
    is_reviewed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX messages_by_check ON messages (checked_at);
CREATE INDEX messages_by_label ON messages (label, checked_at);
CREATE INDEX messages_by_topic ON messages (topic, checked_at);
CREATE INDEX messages_by_posting ON messages (posted_at, label);
CREATE INDEX messages_by_author ON messages (author, checked_at) WHERE author IS NOT NULL;

CREATE TABLE texts (
    message INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    padding BLOB NOT NULL,
    words TEXT NOT NULL,
    verdict TEXT NOT NULL
);

-- The stances that a message takes to the fact-checks that it matches.
CREATE TABLE matches (
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    stance TEXT NOT NULL,
    PRIMARY KEY (message, stance)
) WITHOUT ROWID;

-- Those of current verdicts, and those whose verdict may yet arrive.
CREATE TABLE corrections (
    key BLOB NOT NULL,
    verdict_id BLOB NOT NULL,
    status TEXT NOT NULL,
    checked_at REAL NOT NULL,
    padding BLOB NOT NULL,
    correction TEXT NOT NULL,
    version TEXT NOT NULL,
    UNIQUE (key, verdict_id)
);
CREATE INDEX corrections_by_check ON corrections (checked_at);

-- Deleted and expired messages, so that a late verdict does not bring them back.
CREATE TABLE gone (
    key BLOB PRIMARY KEY,
    is_deleted INTEGER NOT NULL,
    since REAL NOT NULL,
    version TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX gone_by_time ON gone (is_deleted, since);

-- The next offset to read in each partition of the result topics.
CREATE TABLE positions (
    topic TEXT NOT NULL,
    partition INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (topic, partition)
);

-- One row. `origin` names the cluster and the topics.
CREATE TABLE state (origin TEXT NOT NULL, unreadable INTEGER NOT NULL, topic_ids TEXT NOT NULL);
INSERT INTO state VALUES ('', 0, '');
