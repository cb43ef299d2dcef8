import type { Database } from "../database.ts";
import type { Env } from "../env.ts";
import { alertFeatures } from "./alerts/index.ts";
import type { Fleet } from "./feature.ts";
import { FindingIndex } from "./finding-index.ts";
import { FindingTallies } from "./finding-tallies.ts";
import { Exposition } from "./metrics/exposition.ts";
import { RemediationCounts } from "./metrics/remediation-counts.ts";
import { Passes } from "./passes.ts";
import { policyFeatures } from "./policy/index.ts";
import { RegistrationSync } from "./registration-sync.ts";
import { Registry } from "./registry.ts";
import { RemediationIndex } from "./remediation-index.ts";
import { Reports } from "./reports.ts";
import { rolloutFeatures } from "./rollouts/index.ts";
import { Tokens } from "./tokens.ts";
import { trendFeatures } from "./trends/index.ts";

/** Hooks are called in this order, so a feature may rely on those above it being up to date. */
const FEATURES = {
  tokens: Tokens,
  registry: Registry,
  registrations: RegistrationSync,
  reports: Reports,
  findings: FindingIndex,
  tallies: FindingTallies,
  remediations: RemediationIndex,
  ...policyFeatures,
  ...rolloutFeatures,
  ...alertFeatures,
  ...trendFeatures,
  remediationCounts: RemediationCounts,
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
