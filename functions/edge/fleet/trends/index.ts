export const trendFeatures = {};

export const TREND_TABLES: readonly string[] = [];
