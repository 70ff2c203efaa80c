CREATE TABLE stamp (kind TEXT NOT NULL, owner TEXT NOT NULL, version INTEGER NOT NULL);
CREATE TABLE allowances ("key" VARCHAR NOT NULL, value VARCHAR NOT NULL, PRIMARY KEY ("key"));
CREATE TABLE documents (id VARCHAR NOT NULL, source VARCHAR NOT NULL, origin VARCHAR, author VARCHAR, fingerprint VARCHAR, text_hash VARCHAR NOT NULL, status VARCHAR NOT NULL, label VARCHAR NOT NULL, reason VARCHAR NOT NULL, checked_by VARCHAR, redacted VARCHAR NOT NULL, characters INTEGER NOT NULL, added_at FLOAT NOT NULL, PRIMARY KEY (id), UNIQUE (origin));
CREATE TABLE verdicts (hash VARCHAR NOT NULL, word VARCHAR NOT NULL, PRIMARY KEY (hash));
CREATE TABLE bodies (document_id VARCHAR NOT NULL, findings VARCHAR NOT NULL, text VARCHAR NOT NULL, PRIMARY KEY (document_id), FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE);
CREATE TABLE passages (id INTEGER NOT NULL, document_id VARCHAR NOT NULL, source VARCHAR NOT NULL, text VARCHAR NOT NULL, PRIMARY KEY (id), FOREIGN KEY(document_id) REFERENCES documents (id));
CREATE INDEX ix_documents_author ON documents (author);
CREATE INDEX ix_passages_document_id ON passages (document_id);
CREATE TABLE postings (term INTEGER, shelf INTEGER, until INTEGER, total INTEGER, postings BLOB, PRIMARY KEY (term, until, shelf)) WITHOUT ROWID;
