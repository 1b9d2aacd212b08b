# Assigned here so that only the command line sets them: names like TARGET are common in environments.
SCENARIO :=
TARGET :=
SEED :=
MESSAGES :=
ARTIFACTS := artifacts
ARGS :=
unexport SCENARIO TARGET SEED MESSAGES ARTIFACTS ARGS

# These take a variable's name, since expanding its value would swallow a dollar sign in a path.
quoted = '$(subst ','\'',$(value $1))'
option = $(if $(value $2),$1 $(call quoted,$2))

# Always set, so that no cargo configuration puts the binary where the recipes do not look.
export CARGO_TARGET_DIR ?= $(CURDIR)/target
binary = "$$CARGO_TARGET_DIR/$1/searchbench"
release := $(call binary,release)
arguments = $(call option,,SCENARIO) $(call option,--seed,SEED) $(call option,--messages,MESSAGES) \
	$(call option,--artifacts,ARTIFACTS) $(value ARGS)
other_database = $(filter --database-url% --url%,$(value ARGS))

# Recipes end in exec, so that make waits for the program itself while it cleans up after Ctrl-C.
.PHONY: help build corpus bench-search inspect test

help:
	@echo 'make corpus         generate a corpus and print its folder'
	@echo 'make bench-search   generate, load, measure and check; sets up PostgreSQL'
	@echo 'make inspect        open the newest corpus and run; sets up DuckDB'
	@echo 'make test           run the tests; sets up PostgreSQL and DuckDB'
	@echo 'make build          build the release binary'
	@echo
	@echo 'Variables: SCENARIO= TARGET= SEED= MESSAGES= ARTIFACTS= ARGS=   (see docs/setup.md)'

build:
	@exec scripts/build.sh $(release)

corpus:
	@exec scripts/build.sh $(release) --if-changed
	@exec $(release) gen $(arguments)

bench-search: build
	@exec $(if $(other_database),,scripts/with-postgres.sh $(release)) \
		$(release) run $(call option,--target,TARGET) $(arguments)

inspect:
	@exec scripts/inspect.sh $(call quoted,ARTIFACTS)

# The build comes first so that a compile error is not taken for a missing PostgreSQL.
test:
	@exec cargo build --locked
	@SEARCHBENCH_DUCKDB=$$(scripts/duckdb.sh) && export SEARCHBENCH_DUCKDB && \
		exec scripts/with-postgres.sh $(call binary,debug) cargo test --workspace --locked
