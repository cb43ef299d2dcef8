import type { Action } from "../../../shared/protocol/actions.ts";
import type { Remediation, RemediationState } from "../../../shared/protocol/remediations.ts";
import type { Database } from "../database.ts";
import type { Outbox } from "./outbox.ts";

export interface StoredRemediation {
  serial: number;
  /** Of the object with the finding. */
  key: string;
  uid?: string;
  remediation: Remediation;
  attempts: number;
  /** The action that the forwarder has been given, until its outcome arrives. */
  action?: Action;
}

const BUS_EVENTS = {
  applied: "Remediation Applied",
  refused: "Remediation Failed",
  failed: "Remediation Failed",
  reverted: "Remediation Reverted",
} as const;

/** Approved, or to be undone: the forwarder has something to do. */
export function isQueued({ state, undoRequestedBy }: Remediation): boolean {
  return state === "approved" || (state === "applied" && undoRequestedBy !== undefined);
}

export class RemediationStore {
  readonly #database: Database;
  readonly #outbox: Outbox;

  constructor(database: Database, outbox: Outbox) {
    this.#database = database;
    this.#outbox = outbox;
  }

  nextSerial(): number {
    return (
      this.#database.first<{ next: number }>("SELECT coalesce(max(serial), 0) + 1 AS next FROM remediations")?.next ?? 1
    );
  }

  find(id: string): StoredRemediation | undefined {
    const [found] = this.#select("serial = ?", Number(id.slice(id.lastIndexOf(".") + 1)) || 0);
    return found?.remediation.id === id ? found : undefined;
  }

  ofObject(key: string): StoredRemediation[] {
    return this.#select("key = ? ORDER BY serial", key);
  }

  queued(limit: number): StoredRemediation[] {
    return this.#select("queued ORDER BY serial LIMIT ?", limit);
  }

  save(stored: StoredRemediation): void {
    this.#database.run(
      "INSERT INTO remediations VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET queued = excluded.queued, body = excluded.body",
      stored.serial,
      stored.key,
      isQueued(stored.remediation) ? 1 : 0,
      JSON.stringify(stored),
    );
  }

  /** Saves a change that people should see, and publishes it. */
  update(stored: StoredRemediation, changes: Partial<Remediation>, now: number): Remediation {
    const remediation = { ...stored.remediation, ...changes, updatedAt: new Date(now).toISOString() };
    const entered: RemediationState | undefined =
      changes.state === stored.remediation.state ? undefined : changes.state;
    stored.remediation = remediation;
    this.save(stored);
    const type =
      entered && entered in BUS_EVENTS ? BUS_EVENTS[entered as keyof typeof BUS_EVENTS] : "Remediation Changed";
    this.#outbox.publish({ type, detail: { remediation } });
    return remediation;
  }

  #select(condition: string, value: string | number): StoredRemediation[] {
    const rows = this.#database.all<{ body: string }>(`SELECT body FROM remediations WHERE ${condition}`, value);
    return rows.map(({ body }) => JSON.parse(body));
  }
}
