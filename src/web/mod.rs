//! The JavaScript surface. The crate is built twice: without Burn for the worker that holds the
//! document, and with it for the worker that computes.

#[cfg(feature = "compute")]
mod compute;
#[cfg(not(feature = "compute"))]
mod document;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    console_error_panic_hook::set_once();
}
