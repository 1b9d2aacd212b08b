CREATE OR REPLACE VIEW groups AS FROM read_parquet(getvariable('corpus') || '/groups.parquet');
CREATE OR REPLACE VIEW rules AS FROM read_parquet(getvariable('corpus') || '/rules.parquet');
