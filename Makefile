# Assigned here so that only the command line sets them: names like TARGET are common in environments.
SCENARIO :=
TARGET :=
SEED :=
MESSAGES :=
ARTIFACTS := artifacts
ARGS :=
SERVERS := synapse opensearch meilisearch gitea redmine
ROWS :=
ROUNDS :=
unexport SCENARIO TARGET SEED MESSAGES ARTIFACTS ARGS SERVERS ROWS ROUNDS

# These take a variable's name, since expanding its value would swallow a dollar sign in a path.
quoted = '$(subst ','\'',$(value $1))'
option = $(if $(value $2),$1 $(call quoted,$2))

# Always set, so that no cargo configuration puts the binary where the recipes do not look.
export CARGO_TARGET_DIR ?= $(CURDIR)/target
binary = "$$CARGO_TARGET_DIR/$1/searchbench"
release := $(call binary,release)
arguments = $(call option,,SCENARIO) $(call option,--seed,SEED) $(call option,--messages,MESSAGES) \
	$(call option,--artifacts,ARTIFACTS) $(value ARGS)
other_server = $(filter --url%,$(value ARGS))
other_database = $(other_server) $(filter --database-url% --postgres=docker,$(value ARGS)) \
	$(findstring --postgres docker,$(strip $(value ARGS))) $(filter opensearch meilisearch,$(value TARGET))
# A scenario that cannot be read is left to the run, which says why.
needs = $(if $(findstring corpus.embeddings,$(value ARGS)),pgvector,"$$($(release) needs $(call option,,SCENARIO) 2>/dev/null || echo postgres)")
# Runs the binary once the target's server and PostgreSQL are there.
provided = $(if $(other_server),,scripts/with-server.sh $(call quoted,TARGET)) \
	$(if $(strip $(other_database)),,scripts/with-$(needs).sh $(release)) $(release)
with_postgres := scripts/with-postgres.sh $(call binary,debug)
cargo_test := cargo test --workspace --locked
chosen :=

# Recipes end in exec, so that make waits for the program itself while it cleans up after Ctrl-C.
.PHONY: help build corpus bench-search bench doctor inspect dist test test-scenarios test-vector test-docker test-servers

help:
	@echo 'make corpus         generate a corpus and print its folder'
	@echo 'make bench-search   generate, load, measure and check; sets up PostgreSQL and a built-in server'
	@echo 'make doctor         try a target on a tiny world, with the same set-up'
	@echo 'make inspect        open the newest corpus and run; sets up DuckDB'
	@echo 'make test           run the tests; sets up PostgreSQL and DuckDB'
	@echo 'make test-scenarios run the smoke forms of writes, stress, capacity, recovery, soak and access, their faults, and slow abuse'
	@echo 'make test-vector    run vector-smoke and the other tests that need pgvector or PostgreSQL 17; sets that up'
	@echo 'make test-docker    run the tests that need a Docker engine'
	@echo 'make test-servers   run the tests against Synapse, OpenSearch, Meilisearch, Gitea and Redmine; sets them up'
	@echo 'make bench          measure searchbench itself beside its peers; sets them up'
	@echo 'make build          build the release binary'
	@echo 'make dist           pack it into an archive, and print where that is'
	@echo
	@echo 'Variables: SCENARIO= TARGET= SEED= MESSAGES= ARTIFACTS= ARGS= SERVERS= ROWS= ROUNDS=   (see docs/setup.md)'

build:
	@exec scripts/build.sh $(release)

corpus:
	@exec scripts/build.sh $(release) --if-changed
	@exec $(release) gen $(arguments)

bench-search: build
	@exec $(provided) run $(call option,--target,TARGET) $(arguments)

bench: build
	@exec cargo build --release --locked --workspace
	@exec scripts/with-postgres.sh $(release) $(release)-bench --searchbench $(release) \
		$(call option,--rounds,ROUNDS) $(call option,--messages,MESSAGES) $(value ARGS) $(value ROWS)

doctor: build
	@exec $(provided) doctor $(call option,--target,TARGET) $(call option,--artifacts,ARTIFACTS) $(value ARGS)

dist: build
	@exec scripts/dist.sh $(release) "$$CARGO_TARGET_DIR/dist"

inspect:
	@exec scripts/inspect.sh $(call quoted,ARTIFACTS)

# Most tests wait for a server part of the time, so one more than there are processors keeps those busy.
test: export RUST_TEST_THREADS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
# The build comes first so that a compile error is not taken for a missing PostgreSQL.
test-scenarios: chosen := --test suite -- --ignored access::runs mixed:: rich_world:: abuse:: gate::evidence
test-vector: chosen := --test suite -- --ignored vector:: postgres_17
test-vector: with_postgres := scripts/with-pgvector.sh $(call binary,debug)
test test-scenarios test-vector:
	@exec cargo build --locked
	@SEARCHBENCH_DUCKDB=$$(scripts/duckdb.sh) && export SEARCHBENCH_DUCKDB && \
		exec $(with_postgres) $(cargo_test) $(chosen)

test-docker:
	@exec cargo build --locked
	@SEARCHBENCH_POSTGRES_IMAGE=$$($(with_postgres) scripts/stand-in/build.sh $(call binary,debug)) && \
		export SEARCHBENCH_POSTGRES_IMAGE && exec $(cargo_test) --test suite -- --ignored targets::docker

test-servers:
	@exec cargo build --locked
	@exec $(foreach server,$(SERVERS),scripts/with-server.sh $(server)) $(with_postgres) \
		$(cargo_test) --test suite -- --ignored --test-threads 1 $(addprefix servers::,$(SERVERS))
