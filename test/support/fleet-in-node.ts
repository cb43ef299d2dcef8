import { vi } from "vitest";
import { createFleet } from "../../functions/edge/fleet/features.ts";
import { FLEET_MIGRATIONS } from "../../functions/edge/fleet/schema.ts";
import { localDatabase } from "./local-cluster.ts";

const STATUS = { phase: "ready", allow: [], objects: 0, incomplete: {}, notEvaluated: 0 };

/**
 * The Fleet object's features on Node's SQLite, with the calls that they make to Cluster objects recorded. Given an
 * earlier one's database, it is that object after an eviction.
 */
export function fleetInNode(env = {}, database = localDatabase()) {
  database.migrate(FLEET_MIGRATIONS);

  const clusterObjects = { down: false, calls: [] };
  const call = async (_feature, method, [registered]) => {
    if (clusterObjects.down) throw new Error("unreachable");
    clusterObjects.calls.push({ method, ...registered });
    return { value: undefined };
  };
  const fleet = createFleet(
    database,
    { ...env, FENCEPOST_SIGNING_KEY: "key", CLUSTERS: { getByName: () => ({ call }) } },
    () => {},
  );

  /** The next report of a cluster, not yet absorbed. */
  function reportOf(id, updates) {
    const { registration, serial } = fleet.features.registry.get(id);
    const numbered = updates.map((update, index) => ({ ...update, serial: serial + index + 1 }));
    return { cluster: id, registration, status: STATUS, updates: numbered };
  }

  /** How SQLite carries out each query that `work` makes of a table. */
  function plansOf(table, work) {
    const all = vi.spyOn(database, "all");
    work();
    const queries = all.mock.calls.filter(([query]) => query.includes(`FROM ${table} `));
    all.mockRestore();
    return queries.map(([query, ...values]) =>
      database
        .all(`EXPLAIN QUERY PLAN ${query}`, ...values)
        .map(({ detail }) => detail)
        .join("; "),
    );
  }

  return { ...fleet.features, hooks: fleet.hooks, database, clusterObjects, reportOf, plansOf };
}
