#!/bin/sh
# Usage: build.sh SEARCHBENCH
# Makes a stand-in for the official PostgreSQL image out of the installed programs, and prints its
# name. It pulls nothing.
set -eu
image=searchbench-postgres-stand-in:local
bin=$("$1" postgres-bin)
prefix=${bin%/*}
case $prefix in
'' | /usr | /usr/local)
    echo "PostgreSQL has no folder of its own in $prefix; name another in SEARCHBENCH_POSTGRES_BIN." >&2
    exit 1
    ;;
esac

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
trap 'exit 130' HUP INT TERM
for folder in "$prefix" /usr/share/postgresql /usr/share/zoneinfo /usr/lib/locale/C.utf8; do
    if [ -d "$folder" ]; then mkdir -p "$root$folder" && cp -a "$folder/." "$root$folder"; fi
done
# Without its JIT compiler PostgreSQL runs all the same, and needs no LLVM.
find "$root" -name 'llvmjit*' -delete

mkdir -p "$root/bin" "$root/etc" "$root/tmp" "$root/var/run/postgresql"
for tool in sh mkdir chown rm setpriv; do
    cp -L "$(command -v "$tool")" "$root/bin"
done
{ find "$root/bin" -type f && find "$prefix" -type f \( -name postgres -o -name initdb \); } |
    while read -r program; do ldd "$program" 2>/dev/null || true; done |
    sed -n 's|^[^/]*\(/.*\) (0x.*|\1|p' | sort -u | while read -r library; do
    if [ ! -e "$root$library" ]; then cp -L --parents "$library" "$root"; fi
done

printf 'root:x:0:0::/:/bin/sh\npostgres:x:999:999::/tmp:/bin/sh\n' >"$root/etc/passwd"
printf 'root:x:0:\npostgres:x:999:\n' >"$root/etc/group"
cp scripts/stand-in/entrypoint.sh "$root/bin/docker-entrypoint.sh"
chmod -R a+rX "$root"
chmod 1777 "$root/tmp" "$root/var/run/postgresql"

# An earlier stand-in would stay behind without a name.
docker image rm "$image" >/dev/null 2>&1 || true
tar -c -C "$root" --owner 0 --group 0 . | docker import \
    --change "ENV PATH=\"$bin:/bin\" PGDATA=/var/lib/postgresql/data LANG=C.UTF-8" \
    --change 'ENTRYPOINT ["/bin/docker-entrypoint.sh"]' --change 'CMD ["postgres"]' \
    --change 'EXPOSE 5432' - "$image" >&2
printf '%s\n' "$image"
