// The document's worker, and all that is needed to start it again with the same work if it fails.
import type { Remote } from "comlink";
import type { Overview, Snapshot } from "../../pkg/document/protovox";
import { ASSETS } from "./assets";
import type { DocumentWorker, Dropped, Work } from "./document.worker";
import { Channel, CRASHED, isCrash } from "./worker";

type Files = Remote<DocumentWorker>;
type Changed = ReturnType<DocumentWorker["undo"]>;

/** All that is open, in a form that IndexedDB can store. */
export interface Contents {
  snapshot: Snapshot;
  drops: Map<number, Dropped[]>;
  works: Work[];
}

export interface Listeners {
  /** Told of every change, and of the work that it has changed. */
  onChange?(overview: Overview, works: Work[]): void;
}

export class Keeper {
  readonly #listeners: Listeners;
  readonly #drops = new Map<number, Dropped[]>();
  readonly #works = new Map<string, Work>();
  #snapshot: Snapshot | undefined;
  #lastSheet = 0;
  #channel: Promise<Channel<DocumentWorker>> | undefined;
  /** Failures since the last change. Whatever redraws after a recovery may fail again, and must not do so for ever. */
  #failures = 0;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
  }

  async read<Result>(use: (files: Files) => Promise<Result>): Promise<Result> {
    const started = (this.#channel ??= this.#start());
    try {
      return await (await started).call(use);
    } catch (error) {
      const failed =
        isCrash(error) ||
        (await started.then(
          () => false,
          () => true,
        ));
      if (failed && this.#channel === started) {
        this.end();
        if (++this.#failures < 3 && this.#snapshot) await (this.#channel = this.#start()).catch(() => this.end());
      }
      throw isCrash(error) ? new Error(`${CRASHED} Your work is as it was before this step.`, { cause: error }) : error;
    }
  }

  async change(step: (files: Files) => Promise<Changed>): Promise<Overview> {
    const changed = await this.read(step);
    this.#failures = 0;
    return this.#note(changed);
  }

  /** Returns a number for the files. It is random, so that it differs from those stored by any other visit. */
  async addDrop(files: Dropped[]): Promise<number> {
    const drop = Math.floor(Math.random() * 2 ** 32);
    await this.read((document) => document.addDrop(drop, files));
    this.#drops.set(drop, files);
    return drop;
  }

  async stock(works: Work[]) {
    works.forEach((work) => this.#works.set(work.key, work));
    await this.read((files) => files.stock(works));
  }

  async forgetClosedWork() {
    const needed = new Set(await this.read((files) => files.clearShelf()));
    for (const key of this.#works.keys()) if (!needed.has(key)) this.#works.delete(key);
  }

  contents(): Contents | undefined {
    const snapshot = this.#snapshot;
    const drops = new Map([...this.#drops].filter(([drop]) => snapshot?.drops.includes(drop)));
    return snapshot && { snapshot, drops, works: [...this.#works.values()] };
  }

  /** Starts anew, with some contents or with none. */
  async reset(contents?: Contents) {
    this.end();
    this.#snapshot = contents?.snapshot;
    this.#drops.clear();
    if (!contents) this.#works.clear();
    contents?.drops.forEach((files, drop) => this.#drops.set(drop, files));
    contents?.works.forEach((work) => this.#works.set(work.key, work));
    await this.read(async () => undefined);
  }

  end() {
    this.#channel?.then(
      (channel) => channel.end(new WebAssembly.RuntimeError(CRASHED)),
      () => undefined,
    );
    this.#channel = undefined;
  }

  async #start() {
    const [channel, contents] = [new Channel<DocumentWorker>(ASSETS.documentScript), this.contents()];
    const started = channel.call(async (files) => {
      await files.start(await channel.fetch(ASSETS.documentModule), this.#lastSheet);
      await files.stock([...this.#works.values()]);
      // Files that are gone are reported by the scans that need them.
      await Promise.allSettled([...(contents?.drops ?? [])].map(([drop, all]) => files.addDrop(drop, all)));
      return contents && files.recover(contents.snapshot.contents);
    });
    const recovered = await started.catch((error: unknown) => {
      channel.end();
      throw error;
    });
    if (recovered) this.#note(recovered);
    return channel;
  }

  #note({ overview, snapshot, works }: Changed): Overview {
    works.forEach((work) => this.#works.set(work.key, work));
    const ids = [...overview.kept, overview.example, overview.scan].map((sheet) => sheet?.image.id ?? 0);
    [this.#snapshot, this.#lastSheet] = [snapshot, Math.max(this.#lastSheet, ...ids)];
    this.#listeners.onChange?.(overview, works);
    return overview;
  }
}
