import { SEVERITIES, type Severity } from "../../../shared/engine/finding.ts";
import type { Cause, CauseQuery } from "../../../shared/protocol/api/findings.ts";
import { FleetFeature } from "./feature.ts";
import { readPage } from "./paging.ts";

/** What findings are counted by. The namespace of a cluster-scoped object is empty. */
export type Tallied = Record<"cluster" | "rule" | "namespace" | "kind" | "name", string> & { severity: Severity };
export type TallyChange = [finding: Tallied, by: 1 | -1];
export type FindingCount = Pick<Tallied, "cluster" | "severity" | "rule"> & { count: number };

const TALLIES: Record<string, (keyof Tallied)[]> = {
  finding_counts: ["cluster", "severity", "rule"],
  causes: ["severity", "namespace", "rule", "kind", "name"],
};

/** `filter` once for each of the wanted severities, the worst first. */
export function bySeverity<Filter>(
  wanted: readonly Severity[] | undefined,
  filter: Filter,
): (Filter & { severity: Severity })[] {
  return SEVERITIES.filter((severity) => wanted?.includes(severity) ?? true)
    .reverse()
    .map((severity) => ({ ...filter, severity }));
}

/** Counts of open findings, kept as they open and close, so that no summary reads the findings themselves. */
export class FindingTallies extends FleetFeature {
  counts(): FindingCount[] {
    return this.database.all("SELECT * FROM finding_counts");
  }

  bySeverity(cluster: string): Record<Severity, number> {
    const totals = { critical: 0, high: 0, medium: 0, low: 0 };
    const query = "SELECT severity, sum(count) AS count FROM finding_counts WHERE cluster = ? GROUP BY severity";
    for (const { severity, count } of this.database.all<FindingCount>(query, cluster)) totals[severity] = count;
    return totals;
  }

  causes({ severity, namespace, rule, ...page }: CauseQuery): { causes: Cause[]; cursor?: string } {
    const listing = {
      from: rule === undefined ? "causes" : "causes INDEXED BY causes_by_rule",
      filters: bySeverity(severity, { namespace, rule }),
      order: ["namespace", "rule", "kind", "name"],
    };
    const { rows, cursor } = readPage<Cause>(this.database, listing, page);
    return { causes: rows.map((cause) => ({ ...cause, namespace: cause.namespace || undefined })), cursor };
  }

  adjust(changes: readonly TallyChange[]): void {
    for (const [table, columns] of Object.entries(TALLIES)) {
      const add = `INSERT INTO ${table} VALUES (${"?, ".repeat(columns.length)}?)
        ON CONFLICT DO UPDATE SET count = count + excluded.count`;
      const dropIfNone = `DELETE FROM ${table} WHERE ${columns.map((column) => `${column} = ?`).join(" AND ")} AND count = 0`;
      const groups = Map.groupBy(changes, ([finding]) => JSON.stringify(columns.map((column) => finding[column])));
      for (const [key, group] of groups) {
        const values: string[] = JSON.parse(key);
        const net = group.reduce((sum, [, by]) => sum + by, 0);
        if (net !== 0) this.database.run(add, ...values, net);
        if (net < 0) this.database.run(dropIfNone, ...values);
      }
    }
  }
}
