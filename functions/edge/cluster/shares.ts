import type { SqlSnapshot } from "./sql-snapshot.ts";

/** Objects evaluated in one transaction. A Worker's clock stands still while it computes, so budgets are counts. */
export const STEP_OBJECTS = 400;

/** Reading this many objects costs about as much as evaluating `STEP_OBJECTS`. */
const READS_A_SHARE = 4 * STEP_OBJECTS;

/**
 * How long to go on with a snapshot. If it had to read thousands of neighbours, a new one would read them again, so it
 * serves further shares of `STEP_OBJECTS` in proportion, while they need little else. That also bounds its memory.
 */
export class Reuse {
  readonly #snapshot: SqlSnapshot;
  readonly #maxSize: number;
  #readsLeft: number;

  constructor(snapshot: SqlSnapshot) {
    this.#snapshot = snapshot;
    this.#maxSize = 2 * snapshot.size;
    this.#readsLeft = snapshot.size;
  }

  /** Whether it may serve one more. */
  takeShare(): boolean {
    this.#readsLeft -= READS_A_SHARE;
    return this.#readsLeft > 0 && this.#snapshot.size < this.#maxSize;
  }
}
