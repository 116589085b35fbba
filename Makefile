# Tools are installed here, outside the checkout, so that every checkout shares them.
PROTOVOX_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/protovox

SETUP := scripts/setup.sh "$(PROTOVOX_TOOLS)"
TOOLS := export PATH="$(PROTOVOX_TOOLS)/rust/bin:$(PROTOVOX_TOOLS)/node/bin:$(PROTOVOX_TOOLS)/bin:$$PATH" &&
WASM_PACK := wasm-pack build --release --target web --mode no-install --no-opt --no-pack
CLIPPY := cargo clippy --release --locked
CLIPPY_WASM := $(CLIPPY) --lib --target wasm32-unknown-unknown --no-default-features

.NOTPARALLEL:
.PHONY: run site cli test lint test-rust test-page screenshot wasm rust-tools web-tools browser

run: site
	$(TOOLS) cd www && npm run serve

site: wasm
	$(TOOLS) cd www && npm run build

cli: rust-tools
	$(TOOLS) cargo build --release --locked --bin protovox

test: lint test-rust test-page

lint: wasm
	$(TOOLS) cargo fmt --check
	$(TOOLS) $(CLIPPY) --all-targets -- -D warnings
	$(TOOLS) $(CLIPPY_WASM) -- -D warnings
	$(TOOLS) $(CLIPPY_WASM) --features compute -- -D warnings
	$(TOOLS) cd www && npm run lint

test-rust: rust-tools browser
	$(TOOLS) cargo test --release --locked

test-page: site browser
	$(TOOLS) cd www && npm test

screenshot: site browser
	$(TOOLS) cd www && node tests/screenshot.js ../docs/screenshot.png

wasm: web-tools
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/document -- --locked --no-default-features
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/compute -- --locked --no-default-features --features compute

rust-tools:
	$(SETUP) rust

web-tools: rust-tools
	$(SETUP) web

browser: web-tools
	$(SETUP) browser
