import { BAD_ROLLOUT_TABLES, BadRollouts } from "./bad-rollouts.ts";
import { DRIFT_TABLES, Drift } from "./drift.ts";
import { NOTICE_TABLES, NoticeQueue } from "./notice-queue.ts";
import { SILENCE_TABLES, Silence } from "./silence.ts";
import { STANDING_TABLES, Standings } from "./standings.ts";
import { TIMELINE_TABLES, Timeline } from "./timeline.ts";
import { WORKLOAD_TABLES, Workloads } from "./workloads.ts";

export const rolloutFeatures = {
  rollouts: Timeline,
  notices: NoticeQueue,
  standings: Standings,
  silence: Silence,
  workloads: Workloads,
  badRollouts: BadRollouts,
  drift: Drift,
};

export const ROLLOUT_TABLES: readonly string[] = [
  TIMELINE_TABLES,
  NOTICE_TABLES,
  STANDING_TABLES,
  SILENCE_TABLES,
  WORKLOAD_TABLES,
  BAD_ROLLOUT_TABLES,
  DRIFT_TABLES,
];
