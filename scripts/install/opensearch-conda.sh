#!/bin/sh
# The package expects an activated environment, so a wrapper names its Java instead.
set -eu
scripts/install/conda.sh "$1" opensearch=3.5.0

cd "$1"
mkdir -p env/libexec/opensearch/plugins
rm bin
mkdir bin
cat >bin/opensearch <<'END'
#!/bin/sh
prefix=${0%/*}/../env
OPENSEARCH_JAVA_HOME=$prefix/lib/jvm exec "$prefix/libexec/opensearch/bin/opensearch" "$@"
END
chmod +x bin/opensearch
