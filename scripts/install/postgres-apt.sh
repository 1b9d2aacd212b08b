#!/bin/sh
# Installs the distribution's default PostgreSQL, behind wrappers that supply its libraries.
set -eu
scripts/install/apt.sh "$1" postgresql

cd "$1"
if [ ! -d root/usr/lib/postgresql ]; then
    echo 'apt offers only the PostgreSQL that is installed already, which is too old or damaged.'
    exit 1
fi
mkdir bin
for program in root/usr/lib/postgresql/*/bin/*; do
    cat >"bin/${program##*/}" <<END
#!/bin/sh
exec "\${0%/*}/../run" "\${0%/*}/../$program" "\$@"
END
done
chmod +x bin/*

version=$(ls root/usr/lib/postgresql)
if [ "$version" -lt 15 ]; then
    echo "apt offers PostgreSQL $version, which is too old."
    exit 1
fi
