CREATE TABLE spaces (
    id uuid PRIMARY KEY,
    name text NOT NULL
);

CREATE TABLE channels (
    id uuid PRIMARY KEY,
    space_id uuid NOT NULL REFERENCES spaces,
    name text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('text', 'forum'))
);
CREATE INDEX channels_space_idx ON channels (space_id);

CREATE TABLE users (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    email text NOT NULL UNIQUE,
    locale text NOT NULL DEFAULT 'en' CHECK (locale IN ('de', 'en')),
    enrollment_code_sha256 bytea UNIQUE,
    token_sha256 bytea UNIQUE
);

CREATE TABLE grants (
    user_id uuid NOT NULL REFERENCES users,
    space_id uuid NOT NULL REFERENCES spaces,
    level text NOT NULL CHECK (level IN ('read', 'write')),
    PRIMARY KEY (user_id, space_id)
);

-- Both search vectors hold the words as written under weight A, and their stems under the default
-- weight D. The stems' positions continue the words', so a phrase must stay within one weight.

CREATE TABLE threads (
    id uuid PRIMARY KEY,
    channel_id uuid NOT NULL REFERENCES channels,
    -- Title and creator are NULL for the main thread of a text channel.
    title text,
    created_by uuid REFERENCES users,
    search_language regconfig NOT NULL DEFAULT 'simple',
    created_at timestamptz NOT NULL DEFAULT now(),
    last_message_seq bigint NOT NULL DEFAULT 0,
    -- Deleted messages do not count.
    message_count bigint NOT NULL DEFAULT 0,
    -- Where the unread messages start for somebody who joins now.
    unread_floor_seq bigint NOT NULL DEFAULT 0,
    last_activity_at timestamptz NOT NULL DEFAULT now(),
    title_search tsvector GENERATED ALWAYS AS (
        setweight(to_tsvector('simple', title), 'A') || to_tsvector(search_language, title)
    ) STORED
);
CREATE INDEX threads_channel_idx ON threads (channel_id, id);
CREATE UNIQUE INDEX threads_main_idx ON threads (channel_id) WHERE title IS NULL;
CREATE INDEX threads_search_idx ON threads USING gin (title_search);

CREATE TABLE messages (
    -- A UUIDv7: search takes the highest ids for the newest messages.
    id uuid PRIMARY KEY,
    channel_id uuid NOT NULL REFERENCES channels,
    thread_id uuid NOT NULL REFERENCES threads,
    thread_seq bigint NOT NULL CHECK (thread_seq >= 1),
    author_id uuid NOT NULL REFERENCES users,
    client_msg_id uuid NOT NULL,
    content_md text NOT NULL,
    content_sha256 bytea NOT NULL,
    search_language regconfig NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    edited_at timestamptz,
    deleted_at timestamptz,
    deleted_by uuid REFERENCES users,
    version integer NOT NULL DEFAULT 1,
    search_vector tsvector GENERATED ALWAYS AS (
        setweight(to_tsvector('simple', content_md), 'A') || to_tsvector(search_language, content_md)
    ) STORED,
    UNIQUE (thread_id, thread_seq),
    UNIQUE (author_id, client_msg_id)
);
-- With the channel in the index, hidden matches are dropped before any row is read. GIN takes an
-- array without an extension, but not a bare uuid.
CREATE INDEX messages_search_idx ON messages USING gin (search_vector, (ARRAY[channel_id]));
