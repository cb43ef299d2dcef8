import type { Action } from "../../../../shared/protocol/actions.ts";
import { expiryOf, type Remediation } from "../../../../shared/protocol/remediations.ts";
import type { Soak } from "../../../../shared/remediation/soak.ts";
import type { Database, SqlValue } from "../../database.ts";
import type { Outbox } from "../delivery/outbox.ts";

export const REMEDIATION_TABLES = `
  CREATE TABLE remediations (
    serial INTEGER PRIMARY KEY, key TEXT NOT NULL, lane TEXT, judge_at INTEGER, expires_at INTEGER, body TEXT NOT NULL
  );
  CREATE INDEX remediations_key ON remediations (key);
  CREATE INDEX remediations_queued ON remediations (lane) WHERE lane IS NOT NULL;
  CREATE INDEX remediations_soaking ON remediations (judge_at) WHERE judge_at IS NOT NULL;
  CREATE INDEX remediations_finished ON remediations (expires_at) WHERE expires_at IS NOT NULL;
`;

export interface StoredRemediation {
  serial: number;
  /** Of the object with the finding. */
  key: string;
  uid?: string;
  remediation: Remediation;
  attempts: number;
  /** The policy approved it, and no person did. */
  byPolicy?: boolean;
  /** The action that the forwarder has been given, until its outcome arrives. */
  action?: Action;
  /** The object as the fix was last worked out for it. */
  before?: { generation?: number; ready: number };
  appliedAt?: number;
  soak?: Soak;
  judgeAt?: number;
}

/** The lane of what people ask for, and of every undo. */
const BY_REQUEST = "*";

/** Each rule's automatic fixes queue in a lane of their own, so that a halted rule holds up no other. */
function laneOf({ remediation, byPolicy }: StoredRemediation): string | undefined {
  const { state, stage, rule, undoRequestedBy } = remediation;
  if (state === "approved") return byPolicy ? rule : BY_REQUEST;
  if (state === "applied") return undoRequestedBy === undefined ? undefined : BY_REQUEST;
  return state === "proposed" && stage === "waiting" ? rule : undefined;
}

export function isAutomatic(stored: StoredRemediation): boolean {
  return laneOf(stored) === stored.remediation.rule;
}

/** Approved, or to be undone: the forwarder has something to do. */
export function isDecided(stored: StoredRemediation): boolean {
  return laneOf(stored) !== undefined && stored.remediation.state !== "proposed";
}

const BUS_EVENTS = {
  applied: "Remediation Applied",
  refused: "Remediation Failed",
  failed: "Remediation Failed",
  reverted: "Remediation Reverted",
} as const;
type UpdateType = (typeof BUS_EVENTS)[keyof typeof BUS_EVENTS] | "Remediation Changed";

function updateTypeOf(earlier: Remediation, { state, stage }: Remediation): UpdateType {
  if (state !== earlier.state && state in BUS_EVENTS) return BUS_EVENTS[state as keyof typeof BUS_EVENTS];
  return stage === "failed" && earlier.stage === "soaking" ? "Remediation Failed" : "Remediation Changed";
}

export class RemediationStore {
  readonly #database: Database;
  readonly #outbox: Outbox;

  constructor(database: Database, outbox: Outbox) {
    this.#database = database;
    this.#outbox = outbox;
  }

  nextSerial(): number {
    const newest = this.#database.first<{ serial: number | null }>("SELECT max(serial) AS serial FROM remediations");
    return Math.max(newest?.serial ?? 0, this.#database.get<number>("remediation-serial") ?? 0) + 1;
  }

  find(id: string): StoredRemediation | undefined {
    const [found] = this.#select("serial = ?", Number(id.slice(id.lastIndexOf(".") + 1)) || 0);
    return found?.remediation.id === id ? found : undefined;
  }

  ofObject(key: string): StoredRemediation[] {
    return this.#select("key = ? ORDER BY serial", key);
  }

  latest(key: string, rule: string): StoredRemediation | undefined {
    return this.#select("key = ? AND body ->> '$.remediation.rule' = ? ORDER BY serial DESC LIMIT 1", key, rule)[0];
  }

  /** The first `limit` of each lane. */
  queued(limit: number): StoredRemediation[] {
    const queued: StoredRemediation[] = [];
    for (let lane = this.#laneAfter(""); lane !== undefined; lane = this.#laneAfter(lane)) {
      queued.push(...this.#select("lane = ? ORDER BY serial LIMIT ?", lane, limit));
    }
    return queued;
  }

  soaking(key: string): StoredRemediation[] {
    return this.#select("key = ? AND +judge_at IS NOT NULL", key);
  }

  dueForJudgement(now: number, limit: number): StoredRemediation[] {
    return this.#select("judge_at <= ? ORDER BY judge_at LIMIT ?", now, limit);
  }

  next(column: "judge_at" | "expires_at"): number | undefined {
    const query = `SELECT ${column} AS time FROM remediations WHERE ${column} IS NOT NULL ORDER BY ${column} LIMIT 1`;
    return this.#database.first<{ time: number }>(query)?.time;
  }

  /** Gives those that it forgot. Their ids are never used again. */
  expire(now: number, limit: number): StoredRemediation[] {
    const expired = this.#select("expires_at <= ? LIMIT ?", now, limit);
    this.#database.set("remediation-serial", this.nextSerial() - 1);
    for (const { serial } of expired) this.#database.run("DELETE FROM remediations WHERE serial = ?", serial);
    return expired;
  }

  save(stored: StoredRemediation): void {
    this.#database.run(
      `INSERT INTO remediations VALUES (?1, ?2, ?3, ?4, ?5, ?6)
       ON CONFLICT DO UPDATE SET lane = ?3, judge_at = ?4, expires_at = ?5, body = ?6`,
      stored.serial,
      stored.key,
      laneOf(stored) ?? null,
      stored.remediation.stage === "soaking" ? (stored.judgeAt ?? null) : null,
      expiryOf(stored.remediation) ?? null,
      JSON.stringify(stored),
    );
  }

  /** Saves a change that people should see, and publishes it. */
  update(stored: StoredRemediation, changes: Partial<Remediation>, now: number): Remediation {
    const remediation = { ...stored.remediation, ...changes, updatedAt: new Date(now).toISOString() };
    const type = updateTypeOf(stored.remediation, remediation);
    stored.remediation = remediation;
    this.save(stored);
    this.#outbox.publish({ type, detail: { remediation } });
    return remediation;
  }

  #laneAfter(lane: string): string | undefined {
    const query = "SELECT lane FROM remediations WHERE lane > ? ORDER BY lane LIMIT 1";
    return this.#database.first<{ lane: string }>(query, lane)?.lane;
  }

  #select(condition: string, ...values: SqlValue[]): StoredRemediation[] {
    const rows = this.#database.all<{ body: string }>(`SELECT body FROM remediations WHERE ${condition}`, ...values);
    return rows.map(({ body }) => JSON.parse(body));
  }
}
