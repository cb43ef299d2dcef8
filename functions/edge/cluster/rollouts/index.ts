import type { ClusterFeature, ClusterStores } from "../feature.ts";
import { RolloutTracker } from "./tracker.ts";

export const ROLLOUT_TABLES = "CREATE TABLE tracks (key TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;";

export function rolloutFeatures(stores: ClusterStores): ClusterFeature[] {
  return [new RolloutTracker(stores)];
}
