-- One page of hits. The caller puts `WITH matches AS (...)` in front: the newest visible matches,
-- one more than the cap if there are that many. It takes $1 to $4.
, candidates AS (
    SELECT id,
           ts_rank(search_vector, (SELECT $5::text::tsquery), 1) / (
               1 + greatest(date_part('epoch', coalesce($6, now()) - created_at), 0) / (30 * 86400)
           ) AS score
    FROM (SELECT * FROM matches ORDER BY id DESC LIMIT $4) AS newest
), page AS (
    SELECT id, score
    FROM candidates
    WHERE $7::float8 IS NULL OR (score, id) < ($7, $8)
    ORDER BY score DESC, id DESC
    LIMIT $9
)
SELECT id, channel_id, thread_id, thread_seq, author_id, created_at, score,
       ts_headline(search_language, content_md, (SELECT $5::text::tsquery), $10) AS headline,
       coalesce($6, now()) AS as_of,
       (SELECT id FROM matches ORDER BY id DESC LIMIT 1) AS newest_id,
       (SELECT count(*) FROM matches) > $4 AS capped
FROM page JOIN messages USING (id)
ORDER BY score DESC, id DESC
