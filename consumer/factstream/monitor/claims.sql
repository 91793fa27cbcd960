-- Each text that stands for a claim: a sentence's own, or that of the fact-check or review that it
-- asserts. `claim` is the `key` of the claim's first wording. `place` is its turn in being grouped,
-- and null while it waits. The vector gives much of the text away, so it is padded too.
CREATE TABLE wordings (
    id INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    claim BLOB NOT NULL,
    scope BLOB NOT NULL,
    place INTEGER,
    padding BLOB NOT NULL,
    text TEXT NOT NULL,
    vector BLOB
);
CREATE INDEX wordings_by_claim ON wordings (claim, place);
CREATE INDEX wordings_by_place ON wordings (place);

-- The claims that messages make. `words` hashes the sentence's own, and `author` the author, or the
-- message if it names none. `review` is the id of the claim's review, if that decided `label`.
CREATE TABLE claims (
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    wording INTEGER NOT NULL REFERENCES wordings,
    claim BLOB NOT NULL,
    sentence INTEGER NOT NULL,
    words BLOB NOT NULL,
    author BLOB NOT NULL,
    posted_at REAL NOT NULL,
    label TEXT NOT NULL,
    is_reviewed INTEGER NOT NULL,
    review TEXT,
    PRIMARY KEY (message, wording)
) WITHOUT ROWID;
CREATE INDEX claims_by_claim ON claims (claim, author, posted_at, label, is_reviewed, review);
CREATE INDEX claims_by_wording ON claims (wording);
CREATE INDEX claims_by_words ON claims (words);

CREATE TRIGGER wording_goes_with_its_last_post AFTER DELETE ON claims
WHEN NOT EXISTS (SELECT 1 FROM claims WHERE wording = old.wording)
BEGIN DELETE FROM wordings WHERE id = old.wording; END;

-- Each time that a label, or the review behind it, changed. Sentence -1 is the whole message.
CREATE TABLE changes (
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    sentence INTEGER NOT NULL,
    at REAL NOT NULL,
    was TEXT NOT NULL,
    label TEXT NOT NULL,
    review TEXT
);
CREATE INDEX changes_by_message ON changes (message, sentence);
