#!/bin/sh
# Usage: apt.sh FOLDER PACKAGE...
# Unpacks packages, and the dependencies that the system lacks, under FOLDER/root. It needs no
# privileges and runs no maintainer script. FOLDER/run COMMAND... runs with the unpacked libraries.
# If FOLDER/installed exists, it stands in for dpkg's list of what the system has.
set -eu
command -v apt-get >/dev/null
folder=$1
shift
state=$folder/apt

echo "Unpacking $* from the system's apt sources."
mkdir -p "$state/lists/partial" "$state/archives/partial"
# The system's update hooks would change files outside the folder.
printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success Post-Invoke-Stats >"$state/config"
if [ -f "$folder/installed" ]; then
    printf 'Dir::State::status "%s";\n' "$folder/installed" >>"$state/config"
fi
private_apt() {
    apt-get -qq -c "$state/config" -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" \
        -o Dir::Cache::Archives="$state/archives" -o Debug::NoLocking=true "$@"
}
private_apt update
private_apt install --download-only --reinstall --no-install-recommends "$@"
for archive in "$state"/archives/*.deb; do
    dpkg-deb --extract "$archive" "$folder/root"
done
rm -rf "$state"

cat >"$folder/run" <<'END'
#!/bin/sh
root=${0%/*}/root
for libraries in "$root"/lib/*-linux-* "$root"/usr/lib/*-linux-*; do
    export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
exec "$@"
END
chmod +x "$folder/run"
