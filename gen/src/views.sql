-- DuckDB views over this corpus. Start DuckDB in this folder or one or two above it, or name the
-- folder first: SET VARIABLE corpus = '/path/to/{folder}';
SET VARIABLE corpus = coalesce(
    getvariable('corpus'),
    (SELECT parse_dirpath(min(file)) FROM glob(['{folder}/views.sql', '*/{folder}/views.sql'])),
    '.');

CREATE OR REPLACE VIEW spaces AS FROM read_parquet(getvariable('corpus') || '/spaces.parquet');
CREATE OR REPLACE VIEW channels AS FROM read_parquet(getvariable('corpus') || '/channels.parquet');
CREATE OR REPLACE VIEW users AS FROM read_parquet(getvariable('corpus') || '/users.parquet');
CREATE OR REPLACE VIEW grants AS FROM read_parquet(getvariable('corpus') || '/grants.parquet');
CREATE OR REPLACE VIEW threads AS FROM read_parquet(getvariable('corpus') || '/threads.parquet');
CREATE OR REPLACE VIEW vocabulary AS FROM read_parquet(getvariable('corpus') || '/vocabulary.parquet');
CREATE OR REPLACE VIEW gold AS FROM read_parquet(getvariable('corpus') || '/gold.parquet');
CREATE OR REPLACE VIEW messages AS FROM read_parquet(getvariable('corpus') || '/messages/*.parquet');
CREATE OR REPLACE VIEW scratch_threads AS FROM read_parquet(getvariable('corpus') || '/scratch/threads.parquet');
CREATE OR REPLACE VIEW scratch_messages AS FROM read_parquet(getvariable('corpus') || '/scratch/messages.parquet');
CREATE OR REPLACE VIEW schedules AS
    SELECT parse_path(filename)[-2] AS workload_key, parse_filename(filename, true) AS phase, * EXCLUDE (filename)
    FROM read_parquet(getvariable('corpus') || '/schedules/*/*.parquet', filename = true);
