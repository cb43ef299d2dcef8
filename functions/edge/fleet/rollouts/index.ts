import { TIMELINE_TABLES, Timeline } from "./timeline.ts";

export const rolloutFeatures = { rollouts: Timeline };

export const ROLLOUT_TABLES: readonly string[] = [TIMELINE_TABLES];
