-- Rights beyond a grant on a space. Nothing here touches a row or an index of `messages`.

CREATE TABLE tenants (
    id uuid PRIMARY KEY,
    name text NOT NULL
);

CREATE TABLE groups (
    id uuid PRIMARY KEY,
    name text NOT NULL
);

ALTER TABLE spaces
    ADD audience text NOT NULL DEFAULT 'granted' CHECK (audience IN ('granted', 'signed_in', 'everybody')),
    ADD tenant_id uuid REFERENCES tenants;

ALTER TABLE channels
    ADD access text NOT NULL DEFAULT 'space' CHECK (access IN ('space', 'private', 'direct'));

CREATE TABLE tenant_users (
    user_id uuid REFERENCES users,
    tenant_id uuid REFERENCES tenants,
    PRIMARY KEY (user_id, tenant_id)
);

CREATE TABLE moderators (
    user_id uuid REFERENCES users,
    space_id uuid REFERENCES spaces,
    PRIMARY KEY (user_id, space_id)
);

CREATE TABLE denials (
    user_id uuid REFERENCES users,
    space_id uuid REFERENCES spaces,
    PRIMARY KEY (user_id, space_id)
);

CREATE TABLE group_members (
    user_id uuid REFERENCES users,
    group_id uuid REFERENCES groups,
    PRIMARY KEY (user_id, group_id)
);

CREATE TABLE subgroups (
    group_id uuid REFERENCES groups,
    parent_id uuid REFERENCES groups,
    PRIMARY KEY (group_id, parent_id)
);

CREATE TABLE group_grants (
    group_id uuid REFERENCES groups,
    space_id uuid REFERENCES spaces,
    PRIMARY KEY (group_id, space_id)
);

-- Members count only while their channel is private or direct.
CREATE TABLE channel_members (
    user_id uuid REFERENCES users,
    channel_id uuid REFERENCES channels,
    PRIMARY KEY (user_id, channel_id)
);

CREATE TABLE restricted_threads (
    thread_id uuid PRIMARY KEY REFERENCES threads
);

CREATE TABLE thread_readers (
    user_id uuid REFERENCES users,
    thread_id uuid REFERENCES threads,
    PRIMARY KEY (user_id, thread_id)
);

CREATE TABLE shares (
    user_id uuid REFERENCES users,
    message_id uuid REFERENCES messages,
    PRIMARY KEY (user_id, message_id)
);

-- The last three columns repeat what the message says, so that no search reads it for them.
CREATE TABLE own_only (
    message_id uuid PRIMARY KEY REFERENCES messages,
    author_id uuid NOT NULL,
    channel_id uuid NOT NULL,
    -- The post that the message opens, if any.
    post_id uuid UNIQUE
);
CREATE INDEX own_only_channel_idx ON own_only (channel_id);

CREATE TABLE message_notes (
    id uuid PRIMARY KEY,
    message_id uuid NOT NULL REFERENCES messages,
    author_id uuid NOT NULL REFERENCES users,
    content text NOT NULL,
    search_language regconfig NOT NULL,
    search_vector tsvector GENERATED ALWAYS AS (
        setweight(to_tsvector('simple', content), 'A') || to_tsvector(search_language, content)
    ) STORED
);
CREATE INDEX message_notes_message_idx ON message_notes (message_id);
CREATE INDEX message_notes_search_idx ON message_notes USING gin (search_vector);
