import type { Action, Outcome } from "../../../../shared/protocol/actions.ts";
import { SERVICE_ACTOR } from "../../../../shared/protocol/remediations.ts";
import type { ClusterFeature, ClusterStores } from "../feature.ts";
import { applying, undoing } from "./actions.ts";
import type { RemediationPermits } from "./permits.ts";
import { isDecided, type StoredRemediation } from "./store.ts";

/** An object that changes faster than a patch can follow is given up on. */
const MAX_ATTEMPTS = 20;

/** Gives the forwarder each remediation that is decided and permitted, and takes its outcome. */
export class RemediationDispatch implements ClusterFeature {
  readonly #stores: ClusterStores;
  readonly #permits: RemediationPermits;

  constructor(stores: ClusterStores, permits: RemediationPermits) {
    this.#stores = stores;
    this.#permits = permits;
  }

  hasNews(now: number): boolean {
    return this.#permits.changed || this.#permits.permitted(now).some(({ action }) => !action);
  }

  actions(now: number): Action[] {
    this.#permits.changed = false;
    const permitted = this.#permits.permitted(now);
    if (permitted.length === 0) return [];
    return this.#stores.outbox.transaction(now, () =>
      permitted.flatMap((stored) => stored.action ?? this.#attempt(stored, now) ?? []),
    );
  }

  /** An action that was taken back may have been carried out all the same, and is then recorded like any other. */
  outcome({ id, result, reason }: Outcome, now: number): void {
    const { remediations } = this.#stores;
    const stored = remediations.find(id.slice(0, id.lastIndexOf("/")));
    if (stored?.action?.id !== id) return;
    stored.action = undefined;
    const { state, undoRequestedBy } = stored.remediation;
    if (result !== "stale") this.#permits.spend(stored.remediation.id);
    if (result === "applied" && state === "applied") {
      remediations.update(stored, { state: "reverted", revertedBy: undoRequestedBy, undoRequestedBy: undefined }, now);
    } else if (result === "applied") this.#noteApplied(stored, now);
    else if (result === "stale" || !isDecided(stored)) remediations.save(stored);
    else this.#giveUp(stored, result, reason ?? `the forwarder reported it ${result}`, now);
  }

  #noteApplied(stored: StoredRemediation, now: number): void {
    const { remediations, policy, queue } = this.#stores;
    const { stage, approvedBy = SERVICE_ACTOR } = stored.remediation;
    const applied = { state: "applied", approvedBy, reason: undefined } as const;
    stored.appliedAt = now;
    if (stored.byPolicy || stage === "waiting") {
      const end = now + policy.current.document.remediation.soak;
      stored.soak = { start: now, readyBefore: stored.before?.ready ?? 0 };
      stored.judgeAt = end;
      remediations.update(stored, { ...applied, stage: "soaking", soakUntil: new Date(end).toISOString() }, now);
    } else remediations.update(stored, applied, now);
    // Something may have put the old value back before this outcome arrived.
    queue.mark([[stored.key, { silent: true }]]);
  }

  #giveUp(stored: StoredRemediation, state: "refused" | "failed" | "obsolete", reason: string, now: number): void {
    const { remediations } = this.#stores;
    const { remediation } = stored;
    if (remediation.state === "applied") {
      remediations.update(stored, { undoRequestedBy: undefined, reason: `not undone: ${reason}` }, now);
    } else {
      const stage = remediation.stage && state !== "obsolete" ? "failed" : undefined;
      remediations.update(stored, { state, stage, reason }, now);
    }
  }

  #attempt(stored: StoredRemediation, now: number): Action | undefined {
    const { queue, registration, remediations } = this.#stores;
    if (queue.isMarked(stored.key)) return undefined;
    stored.attempts += 1;
    const id = `${stored.remediation.id}/${registration.current().registration}-${stored.attempts}`;
    const action = (stored.remediation.state === "applied" ? undoing : applying)(stored, id, this.#stores);
    if (typeof action === "string") this.#giveUp(stored, "obsolete", action, now);
    else if (stored.attempts % MAX_ATTEMPTS === 0) this.#giveUp(stored, "failed", "the object kept changing", now);
    else {
      stored.action = action;
      remediations.save(stored);
    }
    return stored.action;
  }
}
