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
mod parcel;
#[cfg(not(feature = "compute"))]
mod pictures;
#[cfg(feature = "train")]
mod training;

#[wasm_bindgen::prelude::wasm_bindgen(start)]
fn start() {
    unsafe extern "C" {
        fn __wasm_call_ctors();
    }
    // Unless the module calls its constructors itself, the linker runs them all at each call into it. Burn has
    // thousands, and every WebGPU object costs such a call.
    // SAFETY: the linker defines the function, and this is its only call.
    unsafe { __wasm_call_ctors() };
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
