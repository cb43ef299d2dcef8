export const rolloutFeatures = {};

export const ROLLOUT_TABLES: readonly string[] = [];
