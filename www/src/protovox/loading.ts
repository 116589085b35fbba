// What the workers share.
import { transfer } from "comlink";

export async function bytesOf(blob: Blob) {
  return new Uint8Array(await blob.arrayBuffer());
}

/** The argument with which a module starts. Compiling from a stream would keep a second copy of the file. */
export async function moduleOf(blob: Blob) {
  return {
    module_or_path: consume(await bytesOf(blob), (bytes) => WebAssembly.compile(bytes as Uint8Array<ArrayBuffer>)),
  };
}

export function handOver(bytes: Uint8Array) {
  return transfer(bytes, [bytes.buffer]);
}

/**
 * Frees some bytes at once, by sending them nowhere. A worker that makes little garbage could otherwise keep them for
 * good. `ArrayBuffer.transfer` is not enough: Chromium holds what came from a file or a message until it collects.
 */
export function consume<Result>(bytes: Uint8Array, use: (bytes: Uint8Array) => Result): Result {
  const result = use(bytes);
  const { port1, port2 } = new MessageChannel();
  port2.close();
  port1.postMessage(undefined, [bytes.buffer]);
  port1.close();
  return result;
}
