import { Graph } from "../../../shared/snapshot/graph.ts";
import type { StoredChange } from "./object-store.ts";
import type { ReadLimits } from "./read-allowance.ts";
import { Reuse } from "./shares.ts";
import type { SqlSnapshot } from "./sql-snapshot.ts";

/** Changes can undo reads as fast as steps make them, so after this many steps of one piece of work they grow. */
const STEPS_TO_DOUBLE = 32;

/**
 * What the alarm's steps have read of a crowded namespace, kept from one step to the next. Work that was broken off
 * then gets further each time, and objects with the same thousands of neighbours read them only once.
 */
export class KeptReads {
  #graph: Graph<SqlSnapshot> | undefined;
  /** Undefined until the first piece of work is done. */
  #reuse: Reuse | undefined;
  /** The object whose work was broken off. Nothing is let go while each step takes it further. */
  #unfinished: { key: string; steps: number } | undefined;

  get graph(): Graph<SqlSnapshot> | undefined {
    return this.#graph;
  }

  limits({ each, spare }: ReadLimits): ReadLimits {
    return { each, spare: spare * 2 ** Math.floor((this.#unfinished?.steps ?? 0) / STEPS_TO_DOUBLE) };
  }

  /** `brokenOff` has the keys of the objects for which the step had too few reads. */
  afterStep(graph: Graph<SqlSnapshot>, brokenOff: readonly string[]): void {
    const wasFresh = !this.#graph;
    this.#graph = graph;
    if (this.#unfinished && brokenOff.includes(this.#unfinished.key)) {
      this.#unfinished.steps++;
      return;
    }
    const [key] = brokenOff;
    this.#unfinished = key === undefined ? undefined : { key, steps: 1 };
    if (wasFresh && this.#unfinished) return;
    this.#reuse ??= new Reuse(graph.snapshot);
    if (!this.#reuse.takeShare()) this.drop();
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
    this.#reuse = undefined;
    this.#unfinished = undefined;
  }
}
