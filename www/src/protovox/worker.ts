import { type Remote, wrap } from "comlink";

/** Whether an error means that a WebAssembly module has failed, and cannot be trusted again. */
export function isCrash(error: unknown): boolean {
  return error instanceof Error && ["RuntimeError", "RangeError", "InternalError"].includes(error.name);
}

export const CRASHED = "The work stopped unexpectedly, perhaps for lack of memory or a lost connection.";

/** A worker's functions, whose calls fail when it ends instead of waiting for ever. */
export class Channel<Api> {
  readonly #worker: Worker;
  readonly #remote: Remote<Api>;
  readonly #ended = new AbortController();

  constructor(script: string) {
    // Only a worker that starts from a blob inherits the page's content security policy.
    const source = `import ${JSON.stringify(script)};`;
    const stub = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    this.#worker = new Worker(stub, { type: "module" });
    this.#remote = wrap<Api>(this.#worker);
    this.#ended.signal.addEventListener("abort", () => URL.revokeObjectURL(stub));
    // This is also how a panic in asynchronous Rust arrives.
    this.#worker.addEventListener("error", () => this.end(new WebAssembly.RuntimeError(CRASHED)));
  }

  call<Result>(use: (remote: Remote<Api>) => Promise<Result>): Promise<Result> {
    const { signal } = this.#ended;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const fail = () => reject(signal.reason);
      signal.addEventListener("abort", fail);
      void use(this.#remote)
        .then(resolve, reject)
        .finally(() => signal.removeEventListener("abort", fail));
    });
  }

  end(reason?: unknown) {
    this.#worker.terminate();
    this.#ended.abort(reason);
  }
}
