# Tools are installed here, outside the checkout, so that every checkout shares them.
PROTOVOX_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/protovox

SETUP := scripts/setup.sh "$(PROTOVOX_TOOLS)"
TOOLS := export PATH="$(PROTOVOX_TOOLS)/rust/bin:$(PROTOVOX_TOOLS)/node/bin:$(PROTOVOX_TOOLS)/bin:$$PATH" &&
WASM_PACK := wasm-pack build --release --target web --mode no-install --no-opt --no-pack
# The names of its functions would be a quarter of each module.
WASM_CARGO := --locked --config profile.release.package.protovox.strip=true
CLIPPY := cargo clippy --release --locked
CLIPPY_WASM := $(CLIPPY) --lib --target wasm32-unknown-unknown --no-default-features
PYTHON := "$(PROTOVOX_TOOLS)/python/bin/python"
FUZZ_SECONDS ?= 600

.NOTPARALLEL:
.PHONY: run site package cli test lint test-rust test-peers test-page bench fuzz screenshot wasm
.PHONY: rust-tools web-tools browser python

run: site
	$(TOOLS) cd www && npm run serve

site: wasm
	$(TOOLS) cd www && npm run build

package: wasm
	$(TOOLS) cd www && npm run build-package

cli: rust-tools
	$(TOOLS) cargo build --release --locked --bin protovox

test: lint test-rust test-peers test-page

lint: wasm python
	$(TOOLS) cargo fmt --check && rustfmt --check --edition 2024 .fuzz/src/*.rs .fuzz/fuzz_targets/*.rs
	$(TOOLS) $(CLIPPY) --all-targets -- -D warnings
	$(TOOLS) $(CLIPPY_WASM) -- -D warnings
	$(TOOLS) $(CLIPPY_WASM) --features bench -- -D warnings
	$(TOOLS) $(CLIPPY_WASM) --features train -- -D warnings
	$(TOOLS) cargo clippy --manifest-path .fuzz/Cargo.toml -- -D warnings
	$(TOOLS) cd www && npm run lint
	$(PYTHON) -m ruff check && $(PYTHON) -m ruff format --check

test-rust: rust-tools browser
	$(TOOLS) cargo test --release --locked

test-peers: cli python
	$(PYTHON) -m pytest -q tests/peers

test-page: site package browser
	$(TOOLS) cd www && npm test

bench: cli site package browser
	$(SETUP) bench
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/bench -- $(WASM_CARGO) --no-default-features --features bench
	$(TOOLS) PYTHON=$(PYTHON) node www/bench/run.js $(PARTS)

fuzz: rust-tools
	$(SETUP) fuzz
	$(TOOLS) for target in $$(cargo fuzz list --fuzz-dir .fuzz); do \
		cargo fuzz run --fuzz-dir .fuzz --release --sanitizer none $$target -- -max_total_time=$(FUZZ_SECONDS) -max_len=20000 || exit; done

screenshot: site browser
	$(TOOLS) cd www && node tests/screenshot.js ../docs

wasm: web-tools
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/document -- $(WASM_CARGO) --no-default-features
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/compute -- $(WASM_CARGO) --no-default-features --features compute
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/train -- $(WASM_CARGO)

rust-tools:
	$(SETUP) rust

web-tools: rust-tools
	$(SETUP) web

browser: web-tools
	$(SETUP) browser

python:
	$(SETUP) python
