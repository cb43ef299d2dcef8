import type { RemediationQuery } from "../../../../shared/protocol/api/remediations.ts";
import type { ClusterUpdate } from "../../../../shared/protocol/cluster-updates.ts";
import { expiryOf, type Remediation } from "../../../../shared/protocol/remediations.ts";
import { auditEntriesFor } from "../../../../shared/remediation/audit.ts";
import { FleetFeature } from "../feature.ts";
import { readPage } from "../paging.ts";
import type { RegisteredCluster } from "../registry.ts";

const EXPIRED_AT_ONCE = 1000;

/** The remediations of every cluster, as last reported. Their Cluster objects hold the originals. */
export class RemediationIndex extends FleetFeature {
  list({ cluster, state, ...page }: RemediationQuery): { remediations: Remediation[]; cursor?: string } {
    if (cluster !== undefined) this.fleet.features.registry.get(cluster);
    const listing = { from: "remediations", filters: [{ cluster, state }], order: ["position"], descending: true };
    const { rows, cursor } = readPage<{ body: string }>(this.database, listing, page);
    return { remediations: rows.map(({ body }) => JSON.parse(body)), cursor };
  }

  override onReport(cluster: RegisteredCluster, updates: readonly ClusterUpdate[]): void {
    for (const { detail } of updates) {
      if (!("remediation" in detail)) continue;
      const { id, state } = detail.remediation;
      this.#audit(detail.remediation);
      this.database.run(
        `INSERT INTO remediations (id, cluster, state, expires_at, body) VALUES (?, ?, ?, ?, ?)
         ON CONFLICT (id) DO UPDATE SET state = excluded.state, expires_at = excluded.expires_at, body = excluded.body`,
        id,
        cluster.id,
        state,
        expiryOf(detail.remediation) ?? null,
        JSON.stringify(detail.remediation),
      );
    }
  }

  override onClusterRemoved(cluster: string): void {
    this.database.run("DELETE FROM remediations WHERE cluster = ?", cluster);
  }

  override dueAt(): number | undefined {
    return this.earliest("remediations", "expires_at");
  }

  override onAlarm(now: number): void {
    this.database.run(
      "DELETE FROM remediations WHERE position IN (SELECT position FROM remediations WHERE expires_at <= ? LIMIT ?)",
      now,
      EXPIRED_AT_ONCE,
    );
  }

  #audit(remediation: Remediation): void {
    const earlier = this.database.first<{ body: string }>("SELECT body FROM remediations WHERE id = ?", remediation.id);
    if (!earlier) return;
    for (const entry of auditEntriesFor(JSON.parse(earlier.body), remediation)) this.fleet.features.audit.record(entry);
  }
}
