import type { Database, SqlValue } from "../../database.ts";

/** Buttons carry a message's id, so none is ever given twice. */
export const MESSAGE_TABLES = `
  CREATE TABLE alert_messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, destination TEXT NOT NULL, kind TEXT NOT NULL, cause TEXT,
    created_at INTEGER NOT NULL, told_at INTEGER NOT NULL, quiet_until INTEGER NOT NULL DEFAULT 0, snoozed_by TEXT,
    channel TEXT, ts TEXT, shown TEXT, UNIQUE (cause, destination)
  )`;

/** A message in Slack that is still of use: the one about a cause, or a digest. */
export interface AlertMessage {
  id: number;
  destination: string;
  kind: "cause" | "first-sync" | "burst";
  cause: string | null;
  created_at: number;
  /** When the destination last heard of the cause. */
  told_at: number;
  /** Later clusters wait until then. */
  quiet_until: number;
  snoozed_by: string | null;
  /** Slack's names for it, once the bot has posted it. */
  channel: string | null;
  ts: string | null;
  /** The fingerprint of what Slack shows. */
  shown: string | null;
}

export class MessageStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  find(id: number | null): AlertMessage | undefined {
    return id === null ? undefined : this.#database.first("SELECT * FROM alert_messages WHERE id = ?", id);
  }

  ofCause(destination: string, cause: string): AlertMessage | undefined {
    return this.#database.first("SELECT * FROM alert_messages WHERE cause = ? AND destination = ?", cause, destination);
  }

  create(destination: string, kind: AlertMessage["kind"], cause: string | null, now: number): AlertMessage {
    const query = `INSERT INTO alert_messages (destination, kind, cause, created_at, told_at)
      VALUES (?, ?, ?, ?, ?) RETURNING *`;
    return this.#database.run<AlertMessage>(query, destination, kind, cause, now, now)[0] as AlertMessage;
  }

  update(id: number, changes: Partial<AlertMessage>): void {
    const assignments = Object.keys(changes).map((column) => `${column} = ?`);
    const query = `UPDATE alert_messages SET ${assignments.join()} WHERE id = ?`;
    this.#database.run(query, ...Object.values<SqlValue>(changes), id);
  }

  forget(id: number): void {
    this.#database.run("DELETE FROM alert_messages WHERE id = ?", id);
  }

  /** Forgets those that no sighting leads to. */
  forgetUnused(): void {
    this.#database.run(
      `DELETE FROM alert_messages WHERE NOT EXISTS (SELECT 1 FROM sightings WHERE message = alert_messages.id)
       AND NOT EXISTS (SELECT 1 FROM sightings WHERE cause = alert_messages.cause AND destination = alert_messages.destination)`,
    );
  }
}
