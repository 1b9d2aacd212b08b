CREATE OR REPLACE VIEW embeddings AS
    SELECT index AS message_index, embedding FROM read_parquet(getvariable('corpus') || '/embeddings/messages/*.parquet');
CREATE OR REPLACE VIEW query_vectors AS FROM read_parquet(getvariable('corpus') || '/embeddings/queries.parquet');
