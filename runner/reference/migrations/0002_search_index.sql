-- A number for each two lexemes that are neighbours in a vector. Different pairs may share one,
-- which costs a search a row and changes no answer. 16 bits keep the index quick to build.
CREATE FUNCTION word_pairs(vector tsvector) RETURNS integer[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    -- Each word's position in the high half, and its hash in the low one.
    words integer[] := ARRAY(
        SELECT (unnest(positions)::integer << 16) | (hashtext(lexeme) & 65535) FROM unnest(vector) ORDER BY 1
    );
BEGIN
    RETURN ARRAY(
        SELECT ((word & 65535) * 31 + follower) & 65535
        FROM (SELECT unnest(words) AS word, unnest(words[2:]) AS follower) AS pairs
        WHERE follower >> 16 = (word >> 16) + 1
    );
END $$;

-- The first digits of a UUIDv7 name the 50 days, 3 days, 5 hours and 17 minutes in which it was made.
CREATE FUNCTION periods(id uuid) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY[left(id::text, 4), left(id::text, 5), left(id::text, 6), left(id::text, 7)];

-- The index drops what is hidden, too old or no phrase, before any row is read.
DROP INDEX messages_search_idx;
CREATE INDEX messages_search_idx ON messages
USING gin (search_vector, (ARRAY[channel_id]), periods(id), word_pairs(search_vector));
