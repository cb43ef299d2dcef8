import { ROOT_NAME } from "../../../shared/protocol/api/tokens.ts";
import type { Caller } from "../auth/authenticate.ts";
import { FleetFeature } from "./feature.ts";

export const PASS_TABLES = `
  CREATE TABLE passes (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL, caller TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX passes_by_expiry ON passes (expires_at)`;

/** The dashboard's sessions and sign-in codes. An id is of no use without its signature, which is not stored. */
export class Passes extends FleetFeature {
  add(id: string, caller: Caller, expiresAt: number): void {
    this.database.run("DELETE FROM passes WHERE expires_at <= ?", Date.now());
    this.database.run("INSERT INTO passes VALUES (?, ?, ?)", id, expiresAt, JSON.stringify(caller));
  }

  /** Whose it is, while both it and the token that it was made with are good. */
  holder(id: string): Caller | undefined {
    const query = "SELECT caller FROM passes WHERE id = ? AND expires_at > ?";
    const row = this.database.first<{ caller: string }>(query, id, Date.now());
    if (!row) return undefined;
    const caller: Caller = JSON.parse(row.caller);
    return caller.id === ROOT_NAME || this.fleet.features.tokens.isActive(caller) ? caller : undefined;
  }

  /** Gives who held it. */
  end(id: string): Caller | undefined {
    const caller = this.holder(id);
    this.database.run("DELETE FROM passes WHERE id = ?", id);
    return caller;
  }
}
