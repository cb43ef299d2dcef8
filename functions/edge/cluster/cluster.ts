import { CATALOGUE } from "../../../shared/analyzers/catalogue.ts";
import { indexesFor } from "../../../shared/engine/affected.ts";
import type { Ruleset } from "../../../shared/engine/ruleset.ts";
import { sameJson } from "../../../shared/kubernetes/pointer.ts";
import type { Action } from "../../../shared/protocol/actions.ts";
import type { PolicyFile } from "../../../shared/protocol/api/policy.ts";
import type { Batch, LeaseRequest, Receipt } from "../../../shared/protocol/wire.ts";
import type { Database } from "../database.ts";
import { Checks } from "./checks.ts";
import { Coverage } from "./coverage.ts";
import { Outbox } from "./delivery/outbox.ts";
import { Evaluation } from "./evaluation.ts";
import { type ClusterFeature, type ClusterStores, FEATURE_DEPENDENTS } from "./feature.ts";
import { LiveGenerators } from "./generators/live-generators.ts";
import { RejectionStore } from "./generators/rejection-store.ts";
import { Ingest } from "./ingest.ts";
import { Inspection } from "./inspection.ts";
import { Lease } from "./lease.ts";
import { Meter } from "./meter.ts";
import { ObjectStore } from "./object-store.ts";
import { ClusterPolicy } from "./policy.ts";
import { PolicyPreview } from "./policy-preview.ts";
import { READ_LIMITS } from "./read-allowance.ts";
import { type Registered, Registration } from "./registration.ts";
import { RemediationDispatch } from "./remediation/dispatch.ts";
import { RemediationHolds } from "./remediation/holds.ts";
import { RemediationOffers } from "./remediation/offers.ts";
import { RemediationPermits } from "./remediation/permits.ts";
import { Remediations } from "./remediation/remediations.ts";
import { RemediationStore } from "./remediation/store.ts";
import { RemediationVerification } from "./remediation/verification.ts";
import { Notices } from "./rollouts/notices.ts";
import { RolloutTracker } from "./rollouts/tracker.ts";
import { CLUSTER_MIGRATIONS } from "./schema.ts";
import { SqlSnapshot } from "./sql-snapshot.ts";
import { StandingStore } from "./standing-store.ts";
import { Status } from "./status.ts";
import { WorkQueue } from "./work-queue.ts";

// Indexes do not depend on the policy, so switching a rule on needs no rebuild.
const INDEXES = indexesFor([...CATALOGUE, ...FEATURE_DEPENDENTS]);

/** One cluster's state and logic, on any SQLite. `ClusterObject` gives it a network, an alarm and sinks. */
export class Cluster {
  readonly stores: ClusterStores;
  readonly evaluation: Evaluation;
  readonly status: Status;
  readonly checks: Checks;
  readonly notices: Notices;
  readonly inspection: Inspection;
  readonly meter: Meter;
  readonly remediations: Remediations;
  readonly permits: RemediationPermits;
  readonly policyPreview: PolicyPreview;
  readonly #features: readonly ClusterFeature[];

  /** `ruleset` runs in place of the rules that the policy puts in force. */
  constructor(database: Database, now: () => number, ruleset?: Ruleset, limits = READ_LIMITS) {
    database.migrate(CLUSTER_MIGRATIONS);
    const registration = new Registration(database);
    const lease = new Lease(database);
    const outbox = new Outbox(database, registration);
    const policy = new ClusterPolicy(database, registration, lease);
    this.stores = {
      database,
      registration,
      now,
      lease,
      objects: new ObjectStore(database, INDEXES),
      standings: new StandingStore(database),
      queue: new WorkQueue(database),
      outbox,
      policy,
      remediations: new RemediationStore(database, outbox),
      holds: new RemediationHolds(database),
      rejections: new RejectionStore(database),
      snapshot: () => new SqlSnapshot(database, new Coverage(database).isComplete),
    };
    this.remediations = new Remediations(this.stores);
    this.permits = new RemediationPermits(this.stores);
    const offers = new RemediationOffers(this.stores);
    this.#features = [
      offers,
      this.remediations,
      new RemediationDispatch(this.stores, this.permits),
      new RemediationVerification(this.stores),
      new LiveGenerators(this.stores),
      new RolloutTracker(this.stores),
    ];
    this.evaluation = new Evaluation(this.stores, this.#features, () => ruleset ?? policy.ruleset(), limits);
    this.policyPreview = new PolicyPreview(this.stores, this.evaluation, offers);
    this.notices = new Notices(this.stores);
    this.checks = new Checks(this.stores, this.evaluation);
    this.inspection = new Inspection(this.stores);
    this.meter = new Meter(this.stores);
    this.status = new Status(this.stores, this.evaluation);
    database.transaction(() => {
      this.stores.objects.reindexIfNeeded();
      // A release with other rules judges the stored objects again, with no event to prompt it.
      const catalogue = CATALOGUE.map(({ id }) => id).join();
      if (database.get("catalogue") !== catalogue) this.evaluation.everythingAgain();
      database.set("catalogue", catalogue);
    });
  }

  register(registered: Registered, policyFile?: PolicyFile): void {
    const { database, registration, lease, policy } = this.stores;
    database.transaction(() => {
      const last = registration.find();
      registration.store(registered);
      if (last?.tokenId !== registered.tokenId) lease.release();
      const newPolicy = policyFile !== undefined && policy.store(policyFile);
      if (!newPolicy && sameJson({ ...last, tokenId: null }, { ...registered, tokenId: null })) return;
      this.evaluation.termsChanged();
      this.permits.reset();
    });
  }

  /** The new epoch, or undefined while another forwarder holds the lease. */
  lease(request: LeaseRequest): number | undefined {
    const { database, lease, now } = this.stores;
    return database.transaction(() => {
      const last = lease.session?.forwarder;
      const epoch = lease.request(request, now());
      if (epoch === undefined) return undefined;
      const coverage = new Coverage(database);
      coverage.startEpoch(request.namespaces);
      const ignored = { instance: null, hashKeyId: null };
      const alike = sameJson({ ...last, ...ignored }, { ...request, ...ignored });
      if (coverage.save() || !alike) this.evaluation.everythingAgain();
      return epoch;
    });
  }

  /** Stores a batch, and what follows from it, in one transaction. */
  ingest({ epoch, sequence, events, outcomes }: Batch): Omit<Receipt, "actions"> {
    const now = this.stores.now();
    return this.stores.outbox.transaction(now, () => {
      if (!this.stores.lease.admit(epoch, sequence, now)) return { accepted: events.length, rejected: [] };
      const rejected = events.length === 0 ? [] : new Ingest(this.stores, this.evaluation, now).take(events);
      for (const outcome of outcomes) for (const feature of this.#features) feature.outcome?.(outcome, now);
      return { accepted: events.length - rejected.length, rejected };
    });
  }

  async actions(): Promise<Action[]> {
    const now = this.stores.now();
    return (await Promise.all(this.#features.map((feature) => feature.actions?.(now) ?? []))).flat();
  }

  get hasNews(): boolean {
    const now = this.stores.now();
    return this.#features.some((feature) => feature.hasNews?.(now));
  }

  /** When `work` next has something to do, or infinity. */
  get nextWork(): number {
    const now = this.stores.now();
    const times = [this.evaluation.nextStep(now), ...this.#features.map((feature) => feature.nextAlarm?.(now))];
    return Math.min(...times.filter((time) => time !== undefined));
  }

  /** One bounded share of whatever is due. */
  async work(): Promise<void> {
    const now = this.stores.now();
    const isDue = (time: number | undefined): boolean => time !== undefined && time <= now;
    if (isDue(this.evaluation.nextStep(now))) this.stores.outbox.transaction(now, () => this.evaluation.step(now));
    for (const feature of this.#features) if (isDue(feature.nextAlarm?.(now))) await feature.alarm?.(now);
  }
}
