import type { Migration } from "../database.ts";
import { ALERT_TABLES } from "./alerts/index.ts";
import { REMEDIATION_COUNT_TABLES } from "./metrics/remediation-counts.ts";
import { PASS_TABLES } from "./passes.ts";
import { POLICY_TABLES } from "./policy/index.ts";
import { ROLLOUT_TABLES } from "./rollouts/index.ts";
import { TREND_TABLES } from "./trends/index.ts";

const CORE_TABLES = `
   CREATE TABLE clusters (
     id TEXT PRIMARY KEY, registration TEXT NOT NULL, settings TEXT NOT NULL, created_at TEXT NOT NULL,
     status TEXT NOT NULL, serial INTEGER NOT NULL, vitals TEXT
   ) WITHOUT ROWID;
   CREATE TABLE unsent_registrations (
     cluster TEXT PRIMARY KEY, wipe INTEGER NOT NULL, revision INTEGER NOT NULL, retry_at INTEGER NOT NULL
   ) WITHOUT ROWID;

   CREATE TABLE tokens (
     id TEXT PRIMARY KEY, name TEXT NOT NULL, scope TEXT NOT NULL, created_at TEXT NOT NULL, expires_at TEXT
   ) WITHOUT ROWID;
   CREATE INDEX tokens_by_name ON tokens (scope, name, id);

   CREATE TABLE findings (
     id TEXT NOT NULL, cluster TEXT NOT NULL, severity TEXT NOT NULL, rule TEXT NOT NULL,
     namespace TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (id, cluster)
   );
   CREATE INDEX findings_by_cluster ON findings (severity, cluster, namespace, rule, kind, name, id);
   CREATE INDEX findings_by_rule ON findings (severity, rule, cluster, namespace, kind, name, id);
   CREATE INDEX findings_by_cause ON findings (severity, namespace, rule, kind, name, cluster, id);
   CREATE TABLE finding_counts (
     cluster TEXT, severity TEXT, rule TEXT, count INTEGER NOT NULL, PRIMARY KEY (cluster, severity, rule)
   ) WITHOUT ROWID;
   CREATE TABLE cluster_counts (
     cluster TEXT, severity TEXT, count INTEGER NOT NULL, PRIMARY KEY (cluster, severity)
   ) WITHOUT ROWID;
   CREATE TABLE rule_counts (rule TEXT, severity TEXT, count INTEGER NOT NULL, PRIMARY KEY (rule, severity)) WITHOUT ROWID;
   CREATE TABLE causes (
     severity TEXT, namespace TEXT, rule TEXT, kind TEXT, name TEXT, count INTEGER NOT NULL,
     PRIMARY KEY (severity, namespace, rule, kind, name)
   ) WITHOUT ROWID;
   CREATE INDEX causes_by_rule ON causes (severity, rule, namespace, kind, name);

   CREATE TABLE remediations (
     position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, cluster TEXT NOT NULL, state TEXT NOT NULL,
     expires_at INTEGER, body TEXT NOT NULL
   );
   CREATE INDEX remediations_by_cluster ON remediations (cluster);
   CREATE INDEX remediations_by_state ON remediations (state);
   CREATE INDEX remediations_by_cluster_state ON remediations (cluster, state);
   CREATE INDEX remediations_by_expiry ON remediations (expires_at) WHERE expires_at IS NOT NULL`;

/** Step 1 creates every table. Once released, it and the tables that it names never change: append a step. */
export const FLEET_MIGRATIONS: readonly Migration[] = [
  [
    CORE_TABLES,
    ...POLICY_TABLES,
    ...ROLLOUT_TABLES,
    ...ALERT_TABLES,
    ...TREND_TABLES,
    REMEDIATION_COUNT_TABLES,
    PASS_TABLES,
  ].join(";\n"),
];
