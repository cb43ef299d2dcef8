import { AUDIT_TABLES, AuditLog } from "./audit-log.ts";
import { POLICY_STORE_TABLES, PolicyStore } from "./policy-store.ts";

export const policyFeatures = { audit: AuditLog, policy: PolicyStore };

export const POLICY_TABLES: readonly string[] = [AUDIT_TABLES, POLICY_STORE_TABLES];
