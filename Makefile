# Tools are installed here, outside the checkout, so that every checkout shares them.
PROTOVOX_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/protovox

SETUP := scripts/setup.sh "$(PROTOVOX_TOOLS)"
TOOLS := export PATH="$(PROTOVOX_TOOLS)/rust/bin:$(PROTOVOX_TOOLS)/node/bin:$(PROTOVOX_TOOLS)/bin:$$PATH" &&
WASM_PACK := wasm-pack build --release --target web --mode no-install --no-opt --no-pack
# The names of its functions would be a quarter of each module.
WASM_CARGO := --locked --config profile.release.package.protovox.strip=true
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
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/document -- $(WASM_CARGO) --no-default-features
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/compute -- $(WASM_CARGO) --no-default-features --features compute
	$(TOOLS) $(WASM_PACK) --out-dir www/pkg/train -- $(WASM_CARGO)

rust-tools:
	$(SETUP) rust

web-tools: rust-tools
	$(SETUP) web

browser: web-tools
	$(SETUP) browser
