-- DuckDB views over this run. Start DuckDB in this folder, or name it first:
-- SET VARIABLE run = '/path/to/this/folder';
SET VARIABLE run = coalesce(getvariable('run'), '.');

CREATE OR REPLACE VIEW history AS
    SELECT *, (finished_us - due_us) / 1000 AS elapsed_ms
    FROM read_parquet(getvariable('run') || '/history/*.parquet');

-- The load moved the corpus in time. These give a time or id of the artifacts as the server has it.
CREATE OR REPLACE MACRO loaded_time(instant) AS make_timestamptz(epoch_us(instant) + 189979733757::BIGINT * 1000);
CREATE OR REPLACE MACRO loaded_id(id) AS (
    printf('%012x', ('0x' || replace((id::VARCHAR)[:13], '-', ''))::BIGINT + 189979733757)
    || replace((id::VARCHAR)[14:], '-', ''))::UUID;
