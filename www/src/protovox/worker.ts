import { type Remote, wrap } from "comlink";

/** Whether an error means that a WebAssembly module has failed, and cannot be trusted again. */
export function isCrash(error: unknown): boolean {
  return error instanceof Error && ["RuntimeError", "RangeError", "InternalError"].includes(error.name);
}

export const CRASHED = "The work stopped unexpectedly, perhaps for lack of memory or a lost connection.";

/**
 * A worker's functions, whose calls fail when it ends instead of waiting for ever.
 *
 * The worker fetches nothing itself: it starts from a blob, because only then does it inherit the page's content
 * security policy, and in Firefox no service worker answers for such a one.
 */
export class Channel<Api> {
  readonly #remote: Promise<Remote<Api>>;
  readonly #ended = new AbortController();

  constructor(script: string) {
    const { signal } = this.#ended;
    this.#remote = this.fetch(script).then((source) => {
      signal.throwIfAborted();
      const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
      const worker = new Worker(url, { type: "module" });
      signal.addEventListener("abort", () => {
        worker.terminate();
        URL.revokeObjectURL(url);
      });
      // This is also how a panic in asynchronous Rust arrives.
      worker.addEventListener("error", () => this.end(new WebAssembly.RuntimeError(CRASHED)));
      return wrap<Api>(worker);
    });
    this.#remote.catch((error: unknown) => this.end(error));
  }

  /** A file for the worker. */
  async fetch(url: string): Promise<Blob> {
    const got = fetch(url, { signal: this.#ended.signal }).then((response) =>
      response.ok ? response.blob() : undefined,
    );
    const blob = await got.catch(() => undefined);
    if (!blob) throw new Error("A part of Protovox could not be loaded. Check the connection and try again.");
    return blob;
  }

  call<Result>(use: (remote: Remote<Api>) => Promise<Result>): Promise<Result> {
    const { signal } = this.#ended;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const fail = () => reject(signal.reason);
      signal.addEventListener("abort", fail);
      void this.#remote
        .then(use)
        .then(resolve, reject)
        .finally(() => signal.removeEventListener("abort", fail));
    });
  }

  end(reason?: unknown) {
    this.#ended.abort(reason);
  }
}
