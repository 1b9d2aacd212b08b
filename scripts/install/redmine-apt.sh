#!/bin/sh
# Installs Debian's Redmine with a Ruby of its own. `redmine ARGUMENT...` is that Ruby, run in Redmine's
# folder with its gems.
set -eu
# Ruby and its gems must lie in one tree, so of what the system has only the C library is used.
dpkg-query --status libc6 | grep -v '^Depends:' >"$1/installed"
scripts/install/apt.sh "$1" redmine redmine-pgsql dbconfig-no-thanks puma

mkdir "$1/bin"
cat >"$1/bin/redmine" <<'END'
#!/bin/sh
folder=$(cd -P "${0%/*}/.." && pwd)
usr=$folder/root/usr
unset RUBYLIB RUBYOPT GEM_PATH
for code in "$usr"/lib/ruby/vendor_ruby "$usr"/lib/*-linux-*/ruby/vendor_ruby/[0-9]* \
    "$usr"/lib/ruby/[0-9]* "$usr"/lib/*-linux-*/ruby/[0-9]*; do
    export RUBYLIB="${RUBYLIB:+$RUBYLIB:}$code"
done
for gems in "$usr"/lib/ruby/gems/* "$usr"/share/rubygems-integration/* "$usr"/lib/*-linux-*/rubygems-integration/*; do
    export GEM_PATH="${GEM_PATH:+$GEM_PATH:}$gems"
done
export GEM_HOME="$folder/gems" DEBIAN_DISABLE_RUBYGEMS_INTEGRATION=1 RAILS_ENV=production
cd "$usr/share/redmine"
exec "$folder/run" "$usr/bin/ruby" "$@"
END
chmod +x "$1/bin/redmine"

# The package links these to /etc and /var, where its maintainer script would fill them.
cd "$1/root/usr/share/redmine"
rm Gemfile.lock config/database.yml instances
mkdir -p instances/default/config instances/default/public/plugin_assets
echo 'production: { adapter: postgresql, encoding: utf8 }' >instances/default/config/database.yml
sed -i "s|'/usr/share/redmine/|'|" Gemfile
echo "gem 'puma'" >Gemfile.local
# With these, a run writes nothing into this tree, and needs no time zones from the system.
cat >config/additional_environment.rb <<'END'
config.cache_store = :memory_store
config.logger = ActiveSupport::Logger.new($stdout)
config.log_level = :warn
TZInfo::DataSource.set(:zoneinfo, File.expand_path('../zoneinfo'))
END
BUNDLE_SILENCE_ROOT_WARNING=1 "$1/bin/redmine" -e 'load Gem.bin_path("bundler", "bundle")' install --local --quiet
