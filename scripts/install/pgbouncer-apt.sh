#!/bin/sh
# Installs PgBouncer behind a wrapper that supplies its libraries.
set -eu
scripts/install/apt.sh "$1" pgbouncer

mkdir "$1/bin"
cat >"$1/bin/pgbouncer" <<'END'
#!/bin/sh
exec "${0%/*}/../run" "${0%/*}/../root/usr/sbin/pgbouncer" "$@"
END
chmod +x "$1/bin/pgbouncer"
