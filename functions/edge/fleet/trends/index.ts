import { Overview } from "./overview.ts";
import { TREND_TABLE, Trend } from "./trend.ts";

export const trendFeatures = { trend: Trend, overview: Overview };

export const TREND_TABLES: readonly string[] = [TREND_TABLE];
