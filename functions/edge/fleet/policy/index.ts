import { AUDIT_TABLES, AuditLog } from "./audit-log.ts";
import { FleetRulePreview } from "./fleet-rule-preview.ts";
import { KillSwitch } from "./kill-switch.ts";
import { PERMIT_TABLES, Permits } from "./permits.ts";
import { POLICY_STORE_TABLES, PolicyStore } from "./policy-store.ts";
import { WAVE_TABLES, Waves } from "./waves.ts";

export const policyFeatures = {
  audit: AuditLog,
  policy: PolicyStore,
  fleetRulePreview: FleetRulePreview,
  waves: Waves,
  permits: Permits,
  killSwitch: KillSwitch,
};

export const POLICY_TABLES: readonly string[] = [AUDIT_TABLES, POLICY_STORE_TABLES, WAVE_TABLES, PERMIT_TABLES];
