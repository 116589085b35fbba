//! The JavaScript surface. The crate is built three times: without Burn for the worker that holds the
//! document, with it for the worker that computes, and with its automatic differentiation for training.

#[cfg(feature = "bench")]
mod bench;
#[cfg(not(feature = "compute"))]
mod blobs;
#[cfg(all(feature = "compute", not(feature = "train")))]
mod compute;
#[cfg(not(feature = "compute"))]
mod document;
#[cfg(not(feature = "compute"))]
mod pictures;
#[cfg(feature = "train")]
mod training;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    console_error_panic_hook::set_once();
}

#[cfg(feature = "compute")]
fn about_model(error: crate::network::ModelError) -> wasm_bindgen::JsError {
    wasm_bindgen::JsError::new(&format!("The model {error}"))
}

#[cfg(feature = "compute")]
fn explain(error: crate::network::DeviceError) -> wasm_bindgen::JsError {
    wasm_bindgen::JsError::new(&format!("The GPU cannot be used: {error}. Set Device to Auto or CPU."))
}
