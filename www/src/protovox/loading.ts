// What the workers share.
import { transfer } from "comlink";

export async function bytesOf(blob: Blob) {
  return new Uint8Array(await blob.arrayBuffer());
}

/** The argument with which a module starts. */
export function moduleOf(blob: Blob) {
  return { module_or_path: new Response(blob, { headers: { "content-type": "application/wasm" } }) };
}

export function handOver(bytes: Uint8Array) {
  return transfer(bytes, [bytes.buffer]);
}
