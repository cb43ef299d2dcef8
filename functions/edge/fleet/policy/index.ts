export const policyFeatures = {};

export const POLICY_TABLES: readonly string[] = [];
