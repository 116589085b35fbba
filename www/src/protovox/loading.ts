// What the workers share.
import { transfer } from "comlink";

export function unreachable(): never {
  throw new Error("A part of Protovox could not be loaded. Check the connection and try again.");
}

/** The bytes at an address, or of a file. */
export async function bytesOf(source: string | Blob) {
  const blob =
    typeof source === "string"
      ? await fetch(source).then((got) => (got.ok ? got.blob() : unreachable()), unreachable)
      : source;
  return new Uint8Array(await blob.arrayBuffer());
}

export function handOver(bytes: Uint8Array) {
  return transfer(bytes, [bytes.buffer]);
}
