import type { Remediation, RemediationState } from "../../../../shared/protocol/remediations.ts";
import { Problem } from "../../problem.ts";
import type { ClusterFeature, ClusterStores } from "../feature.ts";
import { undoing } from "./actions.ts";
import type { StoredRemediation } from "./store.ts";

const APPROVABLE: readonly RemediationState[] = ["proposed", "approved", "refused", "failed"];
const EXPIRED_AT_ONCE = 500;

/** What people decide about a cluster's remediations, and how long these are kept. */
export class Remediations implements ClusterFeature {
  readonly #stores: ClusterStores;

  constructor(stores: ClusterStores) {
    this.#stores = stores;
  }

  get(id: string): Remediation {
    return this.#require(id).remediation;
  }

  /** An automatic fix that is waiting goes ahead of its wave, and is still verified. */
  approve(id: string, actor: string): Remediation {
    const stored = this.#require(id);
    const { state, stage, rule, managedBy } = stored.remediation;
    if (state === "approved" && !stored.byPolicy) return stored.remediation;
    if (!APPROVABLE.includes(state)) throw new Problem(409, `Remediation ${id} is ${state}, so it cannot be approved.`);
    if (managedBy) {
      throw new Problem(409, `${managedBy} manages this object and would revert a live patch. Apply the patch in Git.`);
    }
    const { outbox, holds, remediations } = this.#stores;
    const now = this.#stores.now();
    return outbox.transaction(now, () => {
      holds.noteApproval(stored.key, rule);
      stored.byPolicy = false;
      const approval = { state: "approved", approvedBy: actor, reason: undefined } as const;
      return remediations.update(stored, { ...approval, stage: stage === "waiting" ? stage : undefined }, now);
    });
  }

  undo(id: string, actor: string): Remediation {
    const stored = this.#require(id);
    const { state, stage, rule, undoRequestedBy } = stored.remediation;
    if (state !== "applied") {
      throw new Problem(409, `Remediation ${id} is ${state}; only an applied one can be undone.`);
    }
    if (undoRequestedBy !== undefined) return stored.remediation;
    const action = undoing(stored, "", this.#stores);
    if (typeof action === "string") throw new Problem(409, `Remediation ${id} cannot be undone: ${action}.`);
    const { outbox, holds, remediations } = this.#stores;
    const now = this.#stores.now();
    // Whoever takes a fix back before it is verified would not want the next wave to get it.
    const verdict: Partial<Remediation> =
      stage === "soaking"
        ? { stage: "failed", reason: `it was undone by ${actor} during its soak` }
        : { reason: undefined };
    return outbox.transaction(now, () => {
      holds.noteUndo(stored.key, rule, actor);
      return remediations.update(stored, { ...verdict, undoRequestedBy: actor }, now);
    });
  }

  nextAlarm(): number | undefined {
    return this.#stores.remediations.next("expires_at");
  }

  alarm(now: number): void {
    const { database, remediations, holds, queue } = this.#stores;
    database.transaction(() => {
      // A finding that outlasted its fix still names it.
      const applied = remediations
        .expire(now, EXPIRED_AT_ONCE)
        .filter(({ remediation }) => remediation.state === "applied");
      queue.mark(applied.map(({ key }) => [key, { silent: true }]));
      holds.expire(now);
    });
  }

  #require(id: string): StoredRemediation {
    const stored = this.#stores.remediations.find(id);
    if (!stored) throw new Problem(404, `There is no remediation ${id}.`);
    return stored;
  }
}
