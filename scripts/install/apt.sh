#!/bin/sh
# Usage: apt.sh FOLDER PACKAGE
# Unpacks a package, and the dependencies that the system lacks, under FOLDER/root. It needs no
# privileges and runs no maintainer script. FOLDER/run COMMAND... runs with the unpacked libraries.
set -eu
command -v apt-get >/dev/null
folder=$1 package=$2
state=$folder/apt

echo "Unpacking $package from the system's apt sources."
mkdir -p "$state/lists/partial" "$state/archives/partial"
# The system's update hooks would change files outside the folder.
printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success Post-Invoke-Stats >"$state/config"
private_apt() {
    apt-get -qq -c "$state/config" -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" \
        -o Dir::Cache::Archives="$state/archives" -o Debug::NoLocking=true "$@"
}
private_apt update
private_apt install --download-only --reinstall --no-install-recommends "$package"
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
