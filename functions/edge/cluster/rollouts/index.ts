import type { ClusterFeature, ClusterStores } from "../feature.ts";

export const ROLLOUT_TABLES = "";

export function rolloutFeatures(_stores: ClusterStores): ClusterFeature[] {
  return [];
}
