import type { Database } from "../database.ts";
import type { Env } from "../env.ts";
import { Alerts } from "./alerts/alerts.ts";
import { Backlogs } from "./alerts/backlogs.ts";
import { SlackButtons } from "./alerts/slack-buttons.ts";
import { SlackQueue } from "./alerts/slack-queue.ts";
import { SlackUndelivered } from "./alerts/slack-undelivered.ts";
import { AuditLog } from "./audit-log.ts";
import { Exposition } from "./exposition.ts";
import type { Fleet } from "./feature.ts";
import { FindingIndex } from "./findings/finding-index.ts";
import { FindingTallies } from "./findings/finding-tallies.ts";
import { Overview } from "./findings/overview.ts";
import { Trend } from "./findings/trend.ts";
import { Passes } from "./passes.ts";
import { FleetRulePreview } from "./policy/fleet-rule-preview.ts";
import { PolicyStore } from "./policy/policy-store.ts";
import { RegistrationSync } from "./registration-sync.ts";
import { Registry } from "./registry.ts";
import { KillSwitch } from "./remediation/kill-switch.ts";
import { Permits } from "./remediation/permits.ts";
import { RemediationCounts } from "./remediation/remediation-counts.ts";
import { RemediationIndex } from "./remediation/remediation-index.ts";
import { Waves } from "./remediation/waves.ts";
import { Reports } from "./reports.ts";
import { BadRollouts } from "./rollouts/bad-rollouts.ts";
import { Drift } from "./rollouts/drift.ts";
import { NoticeQueue } from "./rollouts/notice-queue.ts";
import { Silence } from "./rollouts/silence.ts";
import { Standings } from "./rollouts/standings.ts";
import { Timeline } from "./rollouts/timeline.ts";
import { Workloads } from "./rollouts/workloads.ts";
import { Tokens } from "./tokens.ts";

/** Hooks are called in this order, so a feature may rely on those above it being up to date. */
const FEATURES = {
  tokens: Tokens,
  registry: Registry,
  registrations: RegistrationSync,
  reports: Reports,
  findings: FindingIndex,
  tallies: FindingTallies,
  trend: Trend,
  overview: Overview,
  audit: AuditLog,
  policy: PolicyStore,
  fleetRulePreview: FleetRulePreview,
  remediations: RemediationIndex,
  remediationCounts: RemediationCounts,
  waves: Waves,
  permits: Permits,
  killSwitch: KillSwitch,
  rollouts: Timeline,
  notices: NoticeQueue,
  standings: Standings,
  silence: Silence,
  workloads: Workloads,
  badRollouts: BadRollouts,
  drift: Drift,
  alerts: Alerts,
  slackQueue: SlackQueue,
  slackUndelivered: SlackUndelivered,
  slackButtons: SlackButtons,
  backlogs: Backlogs,
  exposition: Exposition,
  passes: Passes,
};

export type FleetFeatures = { [Name in keyof typeof FEATURES]: InstanceType<(typeof FEATURES)[Name]> };

export function createFleet(database: Database, env: Env, rearm: () => void): Fleet {
  const features = {} as FleetFeatures;
  const fleet: Fleet = { database, env, features, hooks: [], rearm };
  for (const [name, Feature] of Object.entries(FEATURES)) {
    const feature = new Feature(fleet);
    Object.assign(features, { [name]: feature });
    fleet.hooks.push(feature);
  }
  return fleet;
}
