import { type KubeObject, ownValue } from "../../kubernetes/object.ts";
import { DEPLOYMENT, HPA, keyOf, SCALED_OBJECT, typeOf } from "../../kubernetes/types.ts";
import { REPLICATED_WORKLOADS, WORKLOADS, type Workload } from "../../kubernetes/workloads.ts";
import { lacking } from "../derived.ts";
import { defineFact, type Entry } from "../entry.ts";
import type { Follower } from "../graph.ts";
import { reference } from "../links.ts";
import { NOTHING } from "../snapshot.ts";
import { controller } from "./ownership.ts";

export const SCALERS: readonly string[] = [HPA, SCALED_OBJECT];

/** The fields that every version of an HPA, and a ScaledObject, has for its target and range. */
export type Scaler = KubeObject<{
  scaleTargetRef?: { apiVersion?: string; kind?: string; name?: string };
  minReplicas?: number;
  maxReplicas?: number;
  minReplicaCount?: number;
  maxReplicaCount?: number;
  idleReplicaCount?: number;
}>;

/** The key of a scaler's target, as a list of one, or of none if it names nothing. */
export const scaleTargetKeys = defineFact(SCALERS, ({ spec }: Scaler, { type, namespace }): readonly string[] => {
  const { apiVersion, kind, name } = spec?.scaleTargetRef ?? {};
  if (!name || (!kind && type === HPA)) return NOTHING;
  const builtIn = kind ? WORKLOADS.find((workload) => workload === kind || workload === `${kind}.apps`) : DEPLOYMENT;
  const target = apiVersion && kind ? typeOf({ apiVersion: String(apiVersion), kind }) : (builtIn ?? `${kind}`);
  return [keyOf(target, namespace, name)];
});

export const scaleTarget = reference({ id: "scales", sources: SCALERS, targets: "any", keys: scaleTargetKeys });

/** From an object to what scales it. KEDA's own HPA is the same scaler as its ScaledObject. */
export const scalers = lacking(scaleTarget.inverse, controller);

export const scalerRange = defineFact(SCALERS, ({ spec, metadata }: Scaler, { type }) => {
  if (type === HPA) return { min: spec?.minReplicas ?? 1, max: spec?.maxReplicas ?? spec?.minReplicas ?? 1 };
  const pinned = Number.parseInt(ownValue(metadata.annotations, "autoscaling.keda.sh/paused-replicas") ?? "", 10);
  if (pinned >= 0) return { min: pinned, max: pinned };
  return { min: spec?.minReplicaCount ?? 0, max: spec?.maxReplicaCount ?? 100 };
});

/** `spec.replicas` and the first ordinal, as written. */
export const statedReplicas = defineFact(REPLICATED_WORKLOADS, ({ spec }: Workload) => ({
  replicas: spec?.replicas ?? undefined,
  firstOrdinal: spec?.ordinals?.start ?? 0,
}));

export interface ReplicaRange {
  /** The fewest pods while running, so at least 1; 0 if parked. */
  floor: number;
  ceiling: number;
  scaler?: Entry;
}

const PARKED: ReplicaRange = { floor: 0, ceiling: 0 };

/**
 * How many pods a workload can have. Follows `scalers`. Undefined for a kind with no replica count or a count of the
 * wrong type, and `"unknown"` if the count is left to a scaler that may be out of view.
 */
export function replicaRange(
  view: Follower & { isComplete(type: string, namespace: string): boolean },
  workload: Entry,
): ReplicaRange | "unknown" | undefined {
  if (!REPLICATED_WORKLOADS.includes(workload.type)) return undefined;
  const { replicas } = statedReplicas(workload);
  const found = view.follow(scalers, workload);
  const [scaler] = found;
  if (!scaler) {
    if (replicas === undefined && !view.isComplete(HPA, workload.namespace)) return "unknown";
    const count = replicas ?? 1;
    return Number.isInteger(count) && count >= 0 ? { floor: count, ceiling: count } : undefined;
  }
  let [min, max] = [Number.POSITIVE_INFINITY, 0];
  for (const range of found.map(scalerRange)) {
    if (!Number.isInteger(range.min) || !Number.isInteger(range.max)) return undefined;
    [min, max] = [Math.min(min, range.min), Math.max(max, range.max)];
  }
  // An HPA leaves a workload at zero alone, unless its own minimum is zero. KEDA wakes it.
  const asleep = replicas === 0 && min > 0 && found.every(({ type }) => type === HPA);
  if (asleep || max === 0) return PARKED;
  const floor = Math.max(1, min);
  return { floor, ceiling: Math.max(floor, max), scaler };
}
