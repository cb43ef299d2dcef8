import type { Migration } from "../database.ts";
import { BACKLOG_TABLES } from "./alerts/backlogs.ts";
import { MESSAGE_TABLES } from "./alerts/message-store.ts";
import { SIGHTING_TABLES } from "./alerts/sighting-store.ts";
import { PRESS_TABLES } from "./alerts/slack-buttons.ts";
import { SLACK_QUEUE_TABLES } from "./alerts/slack-queue.ts";
import { SLACK_UNDELIVERED_TABLES } from "./alerts/slack-undelivered.ts";
import { AUDIT_TABLES } from "./audit-log.ts";
import { TREND_TABLE } from "./findings/trend.ts";
import { PASS_TABLES } from "./passes.ts";
import { POLICY_STORE_TABLES } from "./policy/policy-store.ts";
import { PERMIT_TABLES } from "./remediation/permits.ts";
import { REMEDIATION_COUNT_TABLES } from "./remediation/remediation-counts.ts";
import { WAVE_TABLES } from "./remediation/waves.ts";
import { BAD_ROLLOUT_TABLES } from "./rollouts/bad-rollouts.ts";
import { DRIFT_TABLES } from "./rollouts/drift.ts";
import { NOTICE_TABLES } from "./rollouts/notice-queue.ts";
import { SILENCE_TABLES } from "./rollouts/silence.ts";
import { STANDING_TABLES } from "./rollouts/standings.ts";
import { TIMELINE_TABLES } from "./rollouts/timeline.ts";
import { WORKLOAD_TABLES } from "./rollouts/workloads.ts";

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
    TREND_TABLE,
    AUDIT_TABLES,
    POLICY_STORE_TABLES,
    REMEDIATION_COUNT_TABLES,
    WAVE_TABLES,
    PERMIT_TABLES,
    TIMELINE_TABLES,
    NOTICE_TABLES,
    STANDING_TABLES,
    SILENCE_TABLES,
    WORKLOAD_TABLES,
    BAD_ROLLOUT_TABLES,
    DRIFT_TABLES,
    SIGHTING_TABLES,
    MESSAGE_TABLES,
    SLACK_QUEUE_TABLES,
    SLACK_UNDELIVERED_TABLES,
    PRESS_TABLES,
    BACKLOG_TABLES,
    PASS_TABLES,
  ].join(";\n"),
];
