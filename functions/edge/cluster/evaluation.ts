import { Dependencies } from "../../../shared/engine/affected.ts";
import type { Occasion } from "../../../shared/engine/changes.ts";
import { Evaluator } from "../../../shared/engine/evaluator.ts";
import type { Setting } from "../../../shared/engine/rule.ts";
import type { Ruleset } from "../../../shared/engine/ruleset.ts";
import { CLEAN, reassess, type Transition } from "../../../shared/engine/standing.ts";
import { NEWEST_RELEASE, parseRelease } from "../../../shared/kubernetes/release.ts";
import type { Range } from "../../../shared/snapshot/graph.ts";
import { logError } from "../problem.ts";
import { Coverage } from "./coverage.ts";
import { type ClusterFeature, type ClusterStores, FEATURE_DEPENDENTS, type Visit } from "./feature.ts";
import type { StoredChange } from "./object-store.ts";
import { SqlSnapshot, type StoredEntry } from "./sql-snapshot.ts";
import { type Reassessed, standingOf } from "./standing-store.ts";

/** Objects evaluated in one transaction. A Worker's clock stands still while it computes, so budgets are counts. */
export const STEP_OBJECTS = 400;

/** Nobody waits on a cluster in its first sync, and each commit rewrites the last page of every index. */
const FIRST_SWEEP_OBJECTS = 3 * STEP_OBJECTS;

/** Reading this many objects costs about as much as evaluating `STEP_OBJECTS`. */
const READS_A_SHARE = 4 * STEP_OBJECTS;

/**
 * Takes one share of `STEP_OBJECTS`. If that had to read thousands of neighbours, the next step would read them again,
 * so this one takes further shares in proportion, while they need little else. `take` tells whether to go on.
 */
export function inShares(snapshot: SqlSnapshot, take: () => boolean): void {
  if (!take()) return;
  const read = snapshot.size;
  for (let left = read - READS_A_SHARE; left > 0 && snapshot.size < 2 * read; left -= READS_A_SHARE) {
    if (!take()) return;
  }
}

/** A wide object takes its neighbours' changes together, this much later, so that none of them has to wait for it. */
const WIDE_DELAY_MS = 5000;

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
    const { snapshot, evaluator } = this.#begin(coverage, now);
    this.#forget(
      changes.filter(({ after }) => !after),
      now,
    );

    // Changed objects come first, so that they are the ones evaluated at once.
    const marks = new Map<string, Occasion>();
    for (const { key, before, after } of changes) {
      if (!after) continue;
      const created = before?.object.metadata.uid !== after.object.metadata.uid || !before;
      marks.set(key, { silent, created, previous: created ? undefined : before?.object });
    }
    const ranges = new Map<string, Range>();
    dependenciesOf(evaluator.ruleset).markAffected(evaluator.graph, changes, {
      entry: ({ key }) => marks.has(key) || marks.set(key, { silent, indirect: true }),
      range: (range) => ranges.set(`${range.types} ${range.namespace}`, range),
    });
    for (const range of ranges.values()) queue.sweepRange(range, coverage.types);

    const ordered = [...marks];
    const immediate = ordered.slice(0, budget);
    queue.mark(ordered.slice(budget));
    for (const row of objects.rowsOf(immediate.map(([key]) => key)).values()) snapshot.adopt(row);
    this.#evaluateMarks(immediate, snapshot, evaluator, coverage, now);
    return budget - immediate.length;
  }

  /** When `step` next has something to do. */
  nextStep(now: number): number | undefined {
    return this.#stores.queue.isEmpty ? this.#stores.standings.nextDue : now;
  }

  /** One bounded part of the waiting work. */
  step(now: number): void {
    const { database, queue, outbox } = this.#stores;
    const coverage = new Coverage(database);
    const { snapshot, evaluator } = this.#begin(coverage, now);
    inShares(snapshot, () => {
      this.#takeShare(snapshot, evaluator, coverage, now);
      outbox.flush(now);
      return !queue.isEmpty;
    });
  }

  /** Up to `STEP_OBJECTS` objects: marks, then timers, then sweeps. */
  #takeShare(snapshot: SqlSnapshot, evaluator: Evaluator, coverage: Coverage, now: number): void {
    const { database, queue, objects, standings } = this.#stores;
    const marks = queue.takeMarks(STEP_OBJECTS);
    this.#evaluateMarks(marks, snapshot, evaluator, coverage, now);
    let budget = STEP_OBJECTS - marks.length;
    if (budget === 0) return;

    const due = standings.objectsDue(now, budget);
    this.#evaluate(
      due.map((row) => [snapshot.adopt(row), {}]),
      evaluator,
      coverage,
      false,
      now,
    );
    budget -= due.length;

    for (let sweep = queue.nextSweep(); sweep && budget > 0; sweep = queue.nextSweep()) {
      const first = sweep.prefix === "" && this.firstSync === "sweeping";
      const { rows, cursor } = objects.page(sweep.prefix, sweep.cursor, first ? FIRST_SWEEP_OBJECTS : budget);
      this.#evaluate(
        rows.map((row) => [snapshot.adopt(row), { silent: true }]),
        evaluator,
        coverage,
        first,
        now,
        sweep.prefix === "" && database.get("new-terms") === true,
      );
      const ended = cursor === undefined;
      queue.advance(sweep, cursor);
      if (ended && first) database.set("first-sync", "done");
      if (ended && sweep.prefix === "" && !sweep.again) database.set("new-terms", undefined);
      budget = ended ? budget - Math.max(1, rows.length) : 0;
    }
  }

  #begin(coverage: Coverage, now: number): { snapshot: SqlSnapshot; evaluator: Evaluator } {
    const { database, registration } = this.#stores;
    const snapshot = new SqlSnapshot(database, coverage.isComplete);
    return {
      snapshot,
      evaluator: new Evaluator(snapshot, this.ruleset(), this.setting(now), registration.current().id),
    };
  }

  #evaluateMarks(
    marks: [string, Occasion][],
    snapshot: SqlSnapshot,
    evaluator: Evaluator,
    coverage: Coverage,
    now: number,
  ): void {
    const present = marks.flatMap(([key, occasion]): [StoredEntry, Occasion][] => {
      const subject = snapshot.get(key);
      return subject ? [[subject, occasion]] : [];
    });
    this.#evaluate(present, evaluator, coverage, false, now);
  }

  #evaluate(
    subjects: [StoredEntry, Occasion][],
    evaluator: Evaluator,
    coverage: Coverage,
    firstSync: boolean,
    now: number,
    newTerms = false,
  ): void {
    if (subjects.length === 0) return;
    const { standings, registration } = this.#stores;
    const cluster = registration.current().id;
    const usual = firstSync ? "waived" : coverage.listing ? "held" : "usual";
    const rows = standings.rowsOf(subjects.map(([{ id }]) => id));
    const outcomes: Reassessed[] = [];
    for (const [subject, occasion] of subjects) {
      const row = rows.get(subject.id);
      const last = standingOf(row);
      if (last.wide && occasion.indirect && !occasion.silent) {
        outcomes.push({
          id: subject.id,
          row,
          standing: last,
          recheckAt: Math.min(row?.due ?? Infinity, now + WIDE_DELAY_MS),
        });
        continue;
      }
      const grace = newTerms && usual === "usual" && last.pending.length === 0 ? "waived" : usual;
      const transition = reassess(evaluator, subject, last, { ...occasion, cluster, now, grace });
      const recheckAt = this.#visit(subject, { ...occasion, graph: evaluator.graph, now, firstSync, transition });
      this.#publish(transition, firstSync);
      // A time that has already passed would keep the alarm spinning.
      outcomes.push({ id: subject.id, row, standing: transition.standing, recheckAt: Math.max(recheckAt, now + 1) });
    }
    standings.write(outcomes);
  }

  #visit(subject: StoredEntry, visit: Visit): number {
    let { recheckAt } = visit.transition;
    for (const feature of this.#features) {
      try {
        recheckAt = Math.min(recheckAt, feature.visit?.(subject, visit) ?? recheckAt);
      } catch (error) {
        // One malformed object must not stop the batch, nor the alarm for ever.
        logError("an object could not be processed", error, { object: subject.key });
      }
    }
    return recheckAt;
  }

  #publish({ opened, changed, resolved }: Transition, firstSync: boolean): void {
    const { outbox } = this.#stores;
    for (const detail of resolved) outbox.publish({ type: "Finding Resolved", detail });
    for (const finding of opened) outbox.publish({ type: "Finding Opened", detail: { finding, firstSync } });
    for (const finding of changed) outbox.publish({ type: "Finding Changed", detail: { finding } });
  }

  #forget(deletions: readonly StoredChange[], now: number): void {
    if (deletions.length === 0) return;
    const { standings, outbox } = this.#stores;
    const rows = standings.rowsOf(deletions.map(({ id }) => id));
    for (const { id, before } of deletions) {
      const row = rows.get(id);
      for (const finding of standingOf(row).findings) {
        outbox.publish({ type: "Finding Resolved", detail: { finding, resolution: "deleted" } });
      }
      for (const feature of this.#features) if (before) feature.deleted?.(before, now);
    }
    standings.write([...rows].map(([id, row]) => ({ id, row, standing: CLEAN, recheckAt: Number.POSITIVE_INFINITY })));
  }
}
