import type { Occasion } from "../../../shared/engine/changes.ts";
import { Evaluator } from "../../../shared/engine/evaluator.ts";
import type { Setting } from "../../../shared/engine/rule.ts";
import type { Ruleset } from "../../../shared/engine/ruleset.ts";
import {
  type Circumstances,
  CLEAN,
  reassess,
  type Standing,
  type Transition,
} from "../../../shared/engine/standing.ts";
import { logError } from "../problem.ts";
import type { Coverage } from "./coverage.ts";
import type { ClusterFeature, ClusterStores, Visit } from "./feature.ts";
import type { StoredChange } from "./object-store.ts";
import { type ObjectRow, SqlSnapshot, type StoredEntry } from "./sql-snapshot.ts";
import { type Reassessed, standingOf } from "./standing-store.ts";

/** A wide object takes its neighbours' changes together, this much later, so that none of them has to wait for it. */
const WIDE_DELAY_MS = 5000;

/** Why objects are evaluated, which decides whether an absence gets its grace period. */
export type Purpose = "routine" | "first-sync" | "new-terms";

/** Evaluates objects against one snapshot at one time, and stores and publishes what comes of it. */
export class EvaluationPass {
  readonly snapshot: SqlSnapshot;
  readonly evaluator: Evaluator;
  readonly #stores: ClusterStores;
  readonly #features: readonly ClusterFeature[];
  readonly #coverage: Coverage;
  readonly #cluster: string;
  readonly #now: number;

  constructor(
    stores: ClusterStores,
    features: readonly ClusterFeature[],
    coverage: Coverage,
    ruleset: Ruleset,
    setting: Setting,
  ) {
    this.#stores = stores;
    this.#features = features;
    this.#coverage = coverage;
    this.#cluster = stores.registration.current().id;
    this.#now = setting.now;
    this.snapshot = new SqlSnapshot(stores.database, coverage.isComplete);
    this.evaluator = new Evaluator(this.snapshot, ruleset, setting, this.#cluster);
  }

  /** An object that has gone since it was marked is passed over. */
  evaluateMarked(marks: readonly [key: string, Occasion][]): void {
    const present = marks.flatMap(([key, occasion]): [StoredEntry, Occasion][] => {
      const subject = this.snapshot.get(key);
      return subject ? [[subject, occasion]] : [];
    });
    this.#evaluate(present, "routine");
  }

  evaluateDue(rows: readonly ObjectRow[]): void {
    const subjects = rows.map((row): [StoredEntry, Occasion] => [this.snapshot.adopt(row), {}]);
    this.#evaluate(subjects, "routine");
  }

  evaluateSwept(rows: readonly ObjectRow[], purpose: Purpose): void {
    const subjects = rows.map((row): [StoredEntry, Occasion] => [this.snapshot.adopt(row), { silent: true }]);
    this.#evaluate(subjects, purpose);
  }

  /** Resolves the findings of deleted objects. */
  forget(deletions: readonly StoredChange[]): void {
    if (deletions.length === 0) return;
    const { standings, outbox } = this.#stores;
    const rows = standings.rowsOf(deletions.map(({ id }) => id));
    for (const { id, before } of deletions) {
      const row = rows.get(id);
      for (const finding of standingOf(row).findings) {
        outbox.publish({ type: "Finding Resolved", detail: { finding, resolution: "deleted" } });
      }
      for (const feature of this.#features) if (before) feature.deleted?.(before, this.#now);
    }
    standings.write([...rows].map(([id, row]) => ({ id, row, standing: CLEAN, recheckAt: Number.POSITIVE_INFINITY })));
  }

  #evaluate(subjects: readonly [StoredEntry, Occasion][], purpose: Purpose): void {
    if (subjects.length === 0) return;
    const { standings } = this.#stores;
    const { evaluator } = this;
    const now = this.#now;
    const firstSync = purpose === "first-sync";
    const isListing = !firstSync && this.#coverage.listing;
    const rows = standings.rowsOf(subjects.map(([{ id }]) => id));
    const outcomes: Reassessed[] = [];
    for (const [subject, occasion] of subjects) {
      const { id } = subject;
      const row = rows.get(id);
      const last = standingOf(row);
      if (last.wide && occasion.indirect && !occasion.silent) {
        outcomes.push({ id, row, standing: last, recheckAt: Math.min(row?.due ?? Infinity, now + WIDE_DELAY_MS) });
        continue;
      }
      const grace = isListing ? "held" : graceFor(purpose, last);
      const transition = reassess(evaluator, subject, last, { ...occasion, cluster: this.#cluster, now, grace });
      const recheckAt = this.#visit(subject, { ...occasion, graph: evaluator.graph, now, firstSync, transition });
      this.#publish(transition, firstSync);
      // A time that has already passed would keep the alarm spinning.
      outcomes.push({ id, row, standing: transition.standing, recheckAt: Math.max(recheckAt, now + 1) });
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
}

function graceFor(purpose: Purpose, last: Standing): Circumstances["grace"] {
  if (purpose === "first-sync") return "waived";
  return purpose === "new-terms" && last.pending.length === 0 ? "waived" : "usual";
}
