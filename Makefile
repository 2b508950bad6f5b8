PREFIX ?= /usr/local
MODULE := target/release/libredis_jwt.so
PROGRAM := target/release/redis-jwt
PYTHON := clients/python/.venv/bin

# The tests and the benchmark start servers of their own, from this binary and with these builds.
export JWT_TEST_SERVER ?= redis-server
export JWT_TEST_MODULE := $(abspath $(MODULE))
export JWT_TEST_PROGRAM := $(abspath $(PROGRAM))

.PHONY: build module program demo run lint bench fuzz package install
.PHONY: test test-module test-program test-gateways test-node test-python

build: module program

module:
	@scripts/setup build
	cargo build --release --locked

program:
	@scripts/setup build
	cargo build --release --locked --package redis-jwt-cli

demo run: %: module
	@scripts/setup server
	@scripts/$@ $(MODULE)

# The Node tests mostly wait, so with two jobs they start first and run beside the others.
test: test-node test-module test-program test-python

test-module: module
	@scripts/setup server
	cargo test --locked -- --test-threads 4

test-program: build
	@scripts/setup server
	cargo test --locked --package redis-jwt-cli --bins --test program -- --test-threads 4

# Apart from `make test`, since Debian has no Traefik.
test-gateways: build
	@scripts/setup server gateways
	cargo test --locked --package redis-jwt-cli --test gateways -- --test-threads 4

test-node: build examples/nest/node_modules
	@scripts/setup server
	cd clients/node && npm test && npm run build
	cd examples/nest && npm test

test-python: module $(PYTHON)/pytest
	@scripts/setup server
	$(PYTHON)/pytest clients/python
	$(PYTHON)/pytest examples/fastapi

lint: examples/nest/node_modules $(PYTHON)/pytest
	@scripts/setup build lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cd clients/node && npm run build && npm run lint
	$(PYTHON)/ruff check clients/python examples/fastapi
	$(PYTHON)/ruff format --check clients/python examples/fastapi
	cd clients/python && .venv/bin/mypy --strict src tests/typed.py ../../examples/fastapi/main.py
	shellcheck --external-sources .ci/run fuzz/run scripts/* docker/*
	luacheck --quiet --std lua51 --read-globals redis cjson KEYS ARGV -- examples/lua

bench: build clients/node/node_modules
	@scripts/setup server bench
	cargo run --locked --release --package bench
	cd clients/node && npm run --silent bench

fuzz:
	@scripts/setup build fuzz
	fuzz/run

package: build
	scripts/package $(MODULE) $(PROGRAM)

# Builds only what is not there yet, so that `make && sudo make install` needs no Rust for root.
install:
	test -f $(MODULE) || $(MAKE) module
	test -f $(PROGRAM) || $(MAKE) program
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $(PROGRAM)
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/lib/redis/modules' $(MODULE)
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/redis-jwt' CHANGELOG.md redis.conf.example LICENSE-*
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/doc/redis-jwt/gateways' examples/gateways/*
	@# Debian's services may load code from /usr/lib alone.
	for unit in redis-server valkey-server; do \
	  printf '[Service]\nExecPaths=-%s\n' '$(PREFIX)/lib/redis/modules' | install -D -m 644 /dev/stdin \
	    '$(DESTDIR)$(PREFIX)/lib/systemd/system/'$$unit.service.d/redis-jwt.conf || exit; \
	done

clients/node/node_modules: clients/node/package-lock.json
	@scripts/setup node
	cd clients/node && npm ci --no-audit --no-fund
	touch $@

examples/nest/node_modules: examples/nest/package-lock.json clients/node/node_modules
	cd examples/nest && npm ci --no-audit --no-fund
	touch $@

$(PYTHON)/pytest: clients/python/pyproject.toml clients/python/requirements-dev.txt
	@scripts/setup python
	python3 -m venv clients/python/.venv
	$(PYTHON)/pip install --quiet -r clients/python/requirements-dev.txt
	$(PYTHON)/pip install --quiet --no-build-isolation --editable 'clients/python[fastapi,django,flask]'
	touch $@
