import { gitOpsToolOf } from "../../../shared/kubernetes/gitops.ts";
import { invertPatch, sameJson, valueAt } from "../../../shared/kubernetes/pointer.ts";
import type { Action, Outcome, Target } from "../../../shared/protocol/actions.ts";
import type { LiveFinding } from "../../../shared/protocol/findings.ts";
import type { Remediation } from "../../../shared/protocol/remediations.ts";
import { entryOf, refOf, type Subject } from "../../../shared/snapshot/entry.ts";
import { Problem } from "../problem.ts";
import type { ClusterFeature, ClusterStores, Visit } from "./feature.ts";
import { isQueued, RemediationStore, type StoredRemediation } from "./remediation-store.ts";
import type { SqlSnapshot, StoredEntry } from "./sql-snapshot.ts";

const ACTIONS_AT_ONCE = 20;
/** An object that changes faster than a patch can follow is given up on. */
const MAX_ATTEMPTS = 20;
const APPROVABLE = ["proposed", "refused", "failed"];

export function targetOf(entry: StoredEntry): Target {
  return { ...refOf(entry), uid: entry.object.metadata.uid, hash: entry.hash };
}

/** Takes each finding's fix from proposal to patch, and back. */
export class Remediations implements ClusterFeature {
  readonly #stores: ClusterStores;
  readonly #store: RemediationStore;

  constructor(stores: ClusterStores) {
    this.#stores = stores;
    this.#store = new RemediationStore(stores.database, stores.outbox);
  }

  get(id: string): Remediation {
    return this.#require(id).remediation;
  }

  approve(id: string, actor: string): Remediation {
    const stored = this.#require(id);
    const { state, managedBy } = stored.remediation;
    if (state === "approved") return stored.remediation;
    if (!APPROVABLE.includes(state)) throw new Problem(409, `Remediation ${id} is ${state}, so it cannot be approved.`);
    if (managedBy) {
      throw new Problem(409, `${managedBy} manages this object and would revert a live patch. Apply the patch in Git.`);
    }
    return this.#request(stored, { state: "approved", approvedBy: actor });
  }

  undo(id: string, actor: string): Remediation {
    const stored = this.#require(id);
    const { state, undoRequestedBy } = stored.remediation;
    if (state !== "applied")
      throw new Problem(409, `Remediation ${id} is ${state}; only an applied one can be undone.`);
    if (undoRequestedBy !== undefined) return stored.remediation;
    const action = this.#undoing(stored, "", this.#stores.snapshot());
    if (typeof action === "string") throw new Problem(409, `Remediation ${id} cannot be undone: ${action}.`);
    return this.#request(stored, { undoRequestedBy: actor });
  }

  visit(subject: StoredEntry, { transition, now }: Visit): undefined {
    const { standing, resolved, opened, changed } = transition;
    for (const { finding } of resolved) this.#withdraw(finding.remediation, "its finding is resolved", now);
    for (const finding of standing.findings) {
      if (!finding.fix && finding.remediation === undefined) continue;
      const remediation = this.#offer(subject, finding, now);
      if (remediation === finding.remediation) continue;
      finding.remediation = remediation;
      if (!opened.includes(finding) && !changed.includes(finding)) changed.push(finding);
    }
  }

  deleted({ key }: Subject, now: number): void {
    for (const { remediation } of this.#store.ofObject(key))
      this.#withdraw(remediation.id, "its object was deleted", now);
  }

  hasNews(): boolean {
    return this.#store.queued(ACTIONS_AT_ONCE).some(({ action }) => !action);
  }

  actions(now: number): Action[] {
    const queued = this.#store.queued(ACTIONS_AT_ONCE);
    if (queued.length === 0) return [];
    const snapshot = this.#stores.snapshot();
    return this.#stores.outbox.transaction(now, () =>
      queued.flatMap((stored) => stored.action ?? this.#attempt(stored, snapshot, now) ?? []),
    );
  }

  outcome({ id, result, reason }: Outcome, now: number): void {
    const stored = this.#store.find(id.slice(0, id.lastIndexOf("/")));
    if (stored?.action?.id !== id) return;
    stored.action = undefined;
    const undoing = stored.remediation.state === "applied";
    if (result === "stale") this.#store.save(stored);
    else if (result === "applied") this.#store.update(stored, { state: undoing ? "reverted" : "applied" }, now);
    else this.#giveUp(stored, result, reason ?? `the forwarder reported it ${result}`, now);
  }

  #require(id: string): StoredRemediation {
    const stored = this.#store.find(id);
    if (!stored) throw new Problem(404, `There is no remediation ${id}.`);
    return stored;
  }

  #request(stored: StoredRemediation, changes: Partial<Remediation>): Remediation {
    const now = this.#stores.now();
    return this.#stores.outbox.transaction(now, () =>
      this.#store.update(stored, { ...changes, reason: undefined }, now),
    );
  }

  /** The id of the remediation that offers the finding's fix. A fix that differs needs a new approval. */
  #offer(subject: StoredEntry, finding: LiveFinding, now: number): string | undefined {
    const { fix, cluster, rule, object } = finding;
    const { uid } = subject.object.metadata;
    const managedBy = gitOpsToolOf(subject.object);
    const last = finding.remediation === undefined ? undefined : this.#store.find(finding.remediation);
    if (last && last.uid === uid && last.remediation.managedBy === managedBy) {
      const { id, state, patch, create } = last.remediation;
      if (state !== "reverted" && state !== "obsolete" && sameJson({ patch, create }, fix)) return id;
    }
    this.#withdraw(finding.remediation, "the object changed, and this is no longer its fix", now);
    if (!fix) return undefined;

    const serial = this.#store.nextSerial();
    const proposedAt = new Date(now).toISOString();
    const remediation: Remediation = {
      ...{ id: `${cluster}.${serial}`, cluster, finding: finding.id, rule, object, state: "proposed" },
      ...{ ...fix, inverse: invertPatch(subject.object, fix.patch), managedBy, proposedAt, updatedAt: proposedAt },
    };
    return this.#store.update({ serial, key: subject.key, uid, remediation, attempts: 0 }, {}, now).id;
  }

  /** One that is with the forwarder is left to its outcome, since its own patch may be what resolved the finding. */
  #withdraw(id: string | undefined, reason: string, now: number): void {
    const stored = id === undefined ? undefined : this.#store.find(id);
    const state = stored?.remediation.state ?? "";
    if (stored && !stored.action && (state === "approved" || APPROVABLE.includes(state))) {
      this.#store.update(stored, { state: "obsolete", reason }, now);
    }
  }

  #giveUp(stored: StoredRemediation, state: Remediation["state"], reason: string, now: number): void {
    const undoing = stored.remediation.state === "applied";
    this.#store.update(
      stored,
      undoing ? { undoRequestedBy: undefined, reason: `not undone: ${reason}` } : { state, reason },
      now,
    );
  }

  #attempt(stored: StoredRemediation, snapshot: SqlSnapshot, now: number): Action | undefined {
    if (!isQueued(stored.remediation) || this.#stores.queue.isMarked(stored.key)) return undefined;
    stored.attempts += 1;
    const id = `${stored.remediation.id}/${this.#stores.registration.current().registration}-${stored.attempts}`;
    const action =
      stored.remediation.state === "applied"
        ? this.#undoing(stored, id, snapshot)
        : this.#applying(stored, id, snapshot);
    if (typeof action === "string") this.#giveUp(stored, "obsolete", action, now);
    else if (stored.attempts % MAX_ATTEMPTS === 0) this.#giveUp(stored, "failed", "the object kept changing", now);
    else {
      stored.action = action;
      this.#store.save(stored);
    }
    return stored.action;
  }

  /** The action, or why there is none. */
  #applying(stored: StoredRemediation, id: string, snapshot: SqlSnapshot): Action | string {
    const { remediation } = stored;
    const entry = snapshot.get(stored.key);
    const offered =
      entry && this.#stores.standings.read(entry.id).findings.some((f) => f.remediation === remediation.id);
    if (!offered) return "the object changed, and this is no longer its fix";
    if (remediation.create) return { id, type: "create", target: targetOf(entry), object: remediation.create };
    remediation.inverse = invertPatch(entry.object, remediation.patch);
    return { id, type: "patch", target: targetOf(entry), patch: remediation.patch };
  }

  #undoing({ key, uid, remediation }: StoredRemediation, id: string, snapshot: SqlSnapshot): Action | string {
    const { create, patch, inverse, object } = remediation;
    const entry = snapshot.get(create ? entryOf(create, object.namespace).key : key);
    if (!entry || (!create && entry.object.metadata.uid !== uid)) return "the object is gone";
    if (create) {
      const untouched = sameJson(entry.object.spec, create.spec);
      return untouched
        ? { id, type: "delete", target: targetOf(entry) }
        : `${create.kind} ${entry.name} has changed since`;
    }
    const moved = patch.find(
      (step) => !sameJson(valueAt(entry.object, step.path), "value" in step ? step.value : null),
    );
    return moved ? `${moved.path} has changed since` : { id, type: "patch", target: targetOf(entry), patch: inverse };
  }
}
