import { Dependencies } from "../../../shared/engine/affected.ts";
import type { Occasion } from "../../../shared/engine/changes.ts";
import type { Setting } from "../../../shared/engine/rule.ts";
import type { Ruleset } from "../../../shared/engine/ruleset.ts";
import { NEWEST_RELEASE, parseRelease } from "../../../shared/kubernetes/release.ts";
import type { Range } from "../../../shared/snapshot/graph.ts";
import { Coverage } from "./coverage.ts";
import { EvaluationPass, type Purpose } from "./evaluation-pass.ts";
import { type ClusterFeature, type ClusterStores, FEATURE_DEPENDENTS } from "./feature.ts";
import type { StoredChange } from "./object-store.ts";
import { inShares, STEP_OBJECTS } from "./shares.ts";

/** Nobody waits on a cluster in its first sync, and each commit rewrites the last page of every index. */
const FIRST_SWEEP_OBJECTS = 3 * STEP_OBJECTS;

/** Nothing is evaluated until the first lists end, and what the first sweep finds gets no grace period. */
type FirstSync = "listing" | "sweeping" | "done";

const dependencies = new WeakMap<Ruleset, Dependencies>();

function dependenciesOf(ruleset: Ruleset): Dependencies {
  const found = dependencies.get(ruleset) ?? new Dependencies([...ruleset.rules, ...FEATURE_DEPENDENTS]);
  dependencies.set(ruleset, found);
  return found;
}

/** Keeps each object's findings in step with the stored objects. Every method runs inside a transaction. */
export class Evaluation {
  readonly #stores: ClusterStores;
  readonly #features: readonly ClusterFeature[];
  readonly ruleset: () => Ruleset;

  constructor(stores: ClusterStores, features: readonly ClusterFeature[], ruleset: () => Ruleset) {
    this.#stores = stores;
    this.#features = features;
    this.ruleset = ruleset;
  }

  get firstSync(): FirstSync {
    return this.#stores.database.get<FirstSync>("first-sync") ?? "listing";
  }

  setting(now: number): Setting {
    const version = this.#stores.lease.session?.forwarder.kubernetesVersion;
    const release = parseRelease(version ?? "") ?? NEWEST_RELEASE;
    return { origin: "cluster", release, now, rejectedWrite: (key) => this.#stores.rejections.find(key) };
  }

  listsEnded(): void {
    if (this.firstSync !== "listing") return;
    this.#stores.database.set("first-sync", "sweeping");
    this.#stores.queue.sweepAll();
  }

  /** For a new policy, or new labels under one. An absence that only this brings to light is old, and gets no grace. */
  termsChanged(): void {
    if (this.firstSync !== "listing") this.#stores.database.set("new-terms", true);
    this.everythingAgain();
  }

  /** For a change that can affect any object: the release, or what is complete. */
  everythingAgain(): void {
    if (this.firstSync !== "listing") this.#stores.queue.sweepAll();
  }

  /** Evaluates what stored changes affect, as far as `budget` goes, and marks the rest. Gives the budget left. */
  absorb(changes: readonly StoredChange[], coverage: Coverage, silent: boolean, budget: number, now: number): number {
    if (changes.length === 0 || this.firstSync === "listing") return budget;
    const { queue, objects } = this.#stores;
    const pass = this.#begin(coverage, now);
    pass.forget(changes.filter(({ after }) => !after));

    // Changed objects come first, so that they are the ones evaluated at once.
    const marks = new Map<string, Occasion>();
    for (const { key, before, after } of changes) {
      if (!after) continue;
      const created = before?.object.metadata.uid !== after.object.metadata.uid || !before;
      marks.set(key, { silent, created, previous: created ? undefined : before?.object });
    }
    const ranges = new Map<string, Range>();
    const { ruleset, graph } = pass.evaluator;
    dependenciesOf(ruleset).markAffected(graph, changes, {
      entry: ({ key }) => marks.has(key) || marks.set(key, { silent, indirect: true }),
      range: (range) => ranges.set(`${range.types} ${range.namespace}`, range),
    });
    for (const range of ranges.values()) queue.sweepRange(range, coverage.types);

    const ordered = [...marks];
    const immediate = ordered.slice(0, budget);
    queue.mark(ordered.slice(budget));
    for (const row of objects.rowsOf(immediate.map(([key]) => key)).values()) pass.snapshot.adopt(row);
    pass.evaluateMarked(immediate);
    return budget - immediate.length;
  }

  /** When `step` next has something to do. */
  nextStep(now: number): number | undefined {
    return this.#stores.queue.isEmpty ? this.#stores.standings.nextDue : now;
  }

  /** One bounded part of the waiting work. */
  step(now: number): void {
    const { database, queue, outbox } = this.#stores;
    const pass = this.#begin(new Coverage(database), now);
    inShares(pass.snapshot, () => {
      this.#takeShare(pass, now);
      outbox.flush(now);
      return !queue.isEmpty;
    });
  }

  /** Up to `STEP_OBJECTS` objects: marks, then timers, then sweeps. */
  #takeShare(pass: EvaluationPass, now: number): void {
    const { database, queue, objects, standings } = this.#stores;
    const marks = queue.takeMarks(STEP_OBJECTS);
    pass.evaluateMarked(marks);
    let budget = STEP_OBJECTS - marks.length;
    if (budget === 0) return;

    const due = standings.objectsDue(now, budget);
    pass.evaluateDue(due);
    budget -= due.length;

    for (let sweep = queue.nextSweep(); sweep && budget > 0; sweep = queue.nextSweep()) {
      const isWhole = sweep.prefix === "";
      const purpose = isWhole ? this.#purposeOfWholeSweep : "routine";
      const size = purpose === "first-sync" ? FIRST_SWEEP_OBJECTS : budget;
      const { rows, cursor } = objects.page(sweep.prefix, sweep.cursor, size);
      pass.evaluateSwept(rows, purpose);
      queue.advance(sweep, cursor);
      if (cursor !== undefined) return;

      if (purpose === "first-sync") database.set("first-sync", "done");
      if (isWhole && !sweep.again) database.set("new-terms", undefined);
      budget -= Math.max(1, rows.length);
    }
  }

  get #purposeOfWholeSweep(): Purpose {
    if (this.firstSync === "sweeping") return "first-sync";
    return this.#stores.database.get("new-terms") === true ? "new-terms" : "routine";
  }

  #begin(coverage: Coverage, now: number): EvaluationPass {
    return new EvaluationPass(this.#stores, this.#features, coverage, this.ruleset(), this.setting(now));
  }
}
