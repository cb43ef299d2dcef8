import { DatabaseSync } from "node:sqlite";
import { Database } from "../../../functions/edge/database.ts";
import { createFleet } from "../../../functions/edge/fleet/features.ts";
import { FLEET_MIGRATIONS } from "../../../functions/edge/fleet/schema.ts";

const STATUS = { phase: "ready", allow: [], objects: 0, incomplete: {}, notEvaluated: 0 };

/** The Fleet object's features on Node's SQLite, with the calls that they make to Cluster objects recorded. */
export function fleetInNode() {
  const sqlite = new DatabaseSync(":memory:");
  const queries = [];
  const database = new Database({
    sql: {
      exec(query, ...values) {
        queries.push([query, values]);
        const rows = query.includes(";") ? sqlite.exec(query) : sqlite.prepare(query).all(...values);
        return { toArray: () => rows?.map((row) => ({ ...row })) ?? [], rowsWritten: 0 };
      },
    },
    transactionSync(work) {
      sqlite.exec("SAVEPOINT work");
      try {
        return work();
      } catch (error) {
        sqlite.exec("ROLLBACK TO work");
        throw error;
      } finally {
        sqlite.exec("RELEASE work");
      }
    },
  });
  database.migrate(FLEET_MIGRATIONS);

  const clusterObjects = { down: false, calls: [] };
  const call = async (_feature, method, [registered]) => {
    if (clusterObjects.down) throw new Error("unreachable");
    clusterObjects.calls.push({ method, ...registered });
    return { value: undefined };
  };
  const fleet = createFleet(
    database,
    { FENCEPOST_SIGNING_KEY: "key", CLUSTERS: { getByName: () => ({ call }) } },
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
    queries.length = 0;
    work();
    return queries
      .filter(([query]) => query.includes(`FROM ${table} `))
      .map(([query, values]) =>
        sqlite
          .prepare(`EXPLAIN QUERY PLAN ${query}`)
          .all(...values)
          .map(({ detail }) => detail)
          .join("; "),
      );
  }

  return { ...fleet.features, hooks: fleet.hooks, clusterObjects, reportOf, plansOf };
}
