import { Graph } from "../../../shared/snapshot/graph.ts";
import type { StoredChange } from "./object-store.ts";
import type { ReadLimits } from "./read-allowance.ts";
import type { SqlSnapshot } from "./sql-snapshot.ts";
import type { WorkQueue } from "./work-queue.ts";

/** Fewer objects than this are about as quick to read again as a step is to take. */
const WORTH_KEEPING = 2000;
/** Changes can undo reads as fast as steps make them, so after this many steps of one piece of work they grow. */
const STEPS_TO_DOUBLE = 32;

/**
 * What the alarm's steps have read of a crowded namespace, kept from one step to the next. Work that was broken off
 * then gets further each time, and objects with the same thousands of neighbours read them only once.
 */
export class KeptReads {
  readonly #queue: WorkQueue;
  #graph: Graph<SqlSnapshot> | undefined;
  /** Twice what the first piece of work read, which bounds the memory and still spreads the cost over as many objects. */
  #maxSize: number | undefined;
  /** The object whose work was broken off. Nothing is let go until that is done. */
  #unfinished: { key: string; steps: number } | undefined;

  constructor(queue: WorkQueue) {
    this.#queue = queue;
  }

  get graph(): Graph<SqlSnapshot> | undefined {
    return this.#graph;
  }

  limits({ each, spare }: ReadLimits): ReadLimits {
    return { each, spare: spare * 2 ** Math.floor((this.#unfinished?.steps ?? 0) / STEPS_TO_DOUBLE) };
  }

  /** `brokenOff` is the key of the first object for which the step had too few reads. */
  afterStep(graph: Graph<SqlSnapshot>, brokenOff: string | undefined): void {
    const wasFresh = !this.#graph;
    this.#graph = graph;
    if (this.#unfinished && this.#queue.isMarked(this.#unfinished.key)) {
      if (brokenOff !== undefined) this.#unfinished.steps++;
      return;
    }
    this.#unfinished = brokenOff === undefined ? undefined : { key: brokenOff, steps: 1 };
    if (wasFresh && this.#unfinished) return;
    const { size } = graph.snapshot;
    this.#maxSize ??= size < WORTH_KEEPING && !this.#unfinished ? 0 : 2 * size;
    if (size >= this.#maxSize || this.#queue.isEmpty) this.drop();
  }

  /** Call this for every write. The facts of other objects still hold, but any relation may have changed. */
  forget(changes: readonly StoredChange[]): void {
    if (!this.#graph) return;
    const { snapshot } = this.#graph;
    for (const { key, terms } of changes) snapshot.forget(key, terms);
    this.#graph = new Graph(snapshot);
  }

  drop(): void {
    this.#graph = undefined;
    this.#maxSize = undefined;
    this.#unfinished = undefined;
  }
}
