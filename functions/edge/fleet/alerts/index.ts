export const alertFeatures = {};

export const ALERT_TABLES: readonly string[] = [];
