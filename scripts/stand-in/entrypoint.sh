#!/bin/sh
# Starts PostgreSQL as the official image does, from POSTGRES_USER, POSTGRES_PASSWORD, POSTGRES_DB,
# POSTGRES_INITDB_ARGS and PGDATA.
set -eu
as_postgres='setpriv --reuid postgres --regid postgres --clear-groups'
user=${POSTGRES_USER:-postgres}
database=${POSTGRES_DB:-$user}

if [ ! -s "$PGDATA/PG_VERSION" ]; then
    printf '%s\n' "${POSTGRES_PASSWORD:?a new database needs a password}" >/tmp/password
    mkdir -p "$PGDATA"
    chown postgres:postgres "$PGDATA" /tmp/password
    # shellcheck disable=SC2086 # The variable holds several arguments.
    $as_postgres initdb --username "$user" --pwfile /tmp/password ${POSTGRES_INITDB_ARGS-}
    rm /tmp/password
    echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
    echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
    if [ "$database" != postgres ]; then
        echo "CREATE DATABASE \"$database\"" | $as_postgres postgres --single postgres
    fi
fi
exec $as_postgres "$@"
