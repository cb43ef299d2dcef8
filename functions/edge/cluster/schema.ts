import type { Migration } from "../database.ts";
import { PLANS_MIGRATION } from "./generators/plan-store.ts";
import { REJECTION_TABLES } from "./generators/rejection-store.ts";
import { HOLD_TABLES } from "./remediation/holds.ts";
import { REMEDIATION_TABLES } from "./remediation/store.ts";
import { TRACK_TABLES } from "./rollouts/tracker.ts";
import { WALKS_MIGRATION } from "./work-queue.ts";

const CORE_TABLES = `
  CREATE TABLE objects (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, hash TEXT NOT NULL, body TEXT NOT NULL);
  CREATE TABLE terms (term TEXT NOT NULL, object INTEGER NOT NULL, PRIMARY KEY (term, object)) WITHOUT ROWID;
  CREATE TABLE listed (type TEXT NOT NULL, objects TEXT NOT NULL);

  CREATE TABLE marks (key TEXT PRIMARY KEY, created INTEGER NOT NULL, silent INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE sweeps (prefix TEXT PRIMARY KEY, cursor TEXT NOT NULL, again INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE standings (object INTEGER PRIMARY KEY, due INTEGER, undecided INTEGER NOT NULL, body TEXT NOT NULL);
  CREATE INDEX standings_due ON standings (due) WHERE due IS NOT NULL;
  CREATE INDEX standings_undecided ON standings (object) WHERE undecided > 0;

  CREATE TABLE outbox (last INTEGER PRIMARY KEY, time INTEGER NOT NULL, updates TEXT NOT NULL);
  CREATE TABLE undelivered (
    sink TEXT NOT NULL, serial INTEGER NOT NULL, time INTEGER NOT NULL, reason TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (sink, serial)
  );
`;

/** Step 1 creates every table. Once released, it and the tables that it names never change: append a step. */
export const CLUSTER_MIGRATIONS: readonly Migration[] = [
  [CORE_TABLES, REMEDIATION_TABLES, HOLD_TABLES, PLANS_MIGRATION, REJECTION_TABLES, TRACK_TABLES].join(""),
  WALKS_MIGRATION,
];
