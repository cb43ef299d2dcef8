import type { Undecided } from "../../engine/rule.ts";
import { bodyOf } from "../../generators/autoscaler/metrics.ts";
import { readAsV2 } from "../../generators/autoscaler/read.ts";
import { itemsOf } from "../../kubernetes/object.ts";
import type { Footprint } from "../../kubernetes/quota.ts";
import { HPA, kindOfType, splitKey } from "../../kubernetes/types.ts";
import { through } from "../../snapshot/derived.ts";
import type { Entry, Subject } from "../../snapshot/entry.ts";
import type { Follower } from "../../snapshot/graph.ts";
import { workloadRef } from "../../snapshot/relations/ownership.ts";
import { podFootprint, templateHolder } from "../../snapshot/relations/resources.ts";
import { type Scaler, scaleTarget, scaleTargetKeys } from "../../snapshot/relations/scaling.ts";

/** Such as `Deployment cart`. */
export function kindAndName({ type, name }: Pick<Entry, "type" | "name">): string {
  return `${kindOfType(type)} ${name}`;
}

export function describeTarget(scaler: Entry): string {
  const [key] = scaleTargetKeys(scaler);
  return key === undefined ? "its target" : kindAndName(splitKey(key));
}

/** The verdict on a workload whose `replicaRange` is unknown. */
export function unknownFloor(workload: Entry): Undecided {
  return { notEvaluated: `${kindAndName(workload)} sets no replicas, and its scaler may be out of view` };
}

export function maximumPath({ type }: Entry): string {
  return type === HPA ? "/spec/maxReplicas" : "/spec/maxReplicaCount";
}

export const targetTemplate = through(scaleTarget, workloadRef);

/** A pod of the scaler's target, if that is in view and has a template. Follows `targetTemplate`. */
export function scaledPod(graph: Follower, scaler: Entry): Footprint | null {
  const [target] = graph.follow(scaleTarget, scaler);
  return target ? podFootprint(templateHolder(graph, target)) : null;
}

/** A metric of the pods' own CPU or memory. */
export interface ResourceMetric {
  resource: string;
  /** Absent where the metric covers the whole pod. */
  container?: string;
  /** The target is a share of the request, not an amount. */
  utilization: boolean;
  path: string;
}

const isCpuOrMemory = (name: unknown): name is string => name === "cpu" || name === "memory";

export function resourceMetricsOf({ type, object }: Subject<Scaler>): ResourceMetric[] {
  if (type !== HPA) {
    const triggers = object.spec?.triggers;
    return itemsOf(triggers).flatMap((trigger) => {
      if (!isCpuOrMemory(trigger.type)) return [];
      return {
        resource: trigger.type,
        container: trigger.metadata?.containerName || undefined,
        // KEDA's webhook asks for the request when no type is given, too.
        utilization: (trigger.metricType || trigger.metadata?.type || "Utilization") === "Utilization",
        path: `/spec/triggers/${triggers?.indexOf(trigger)}`,
      };
    });
  }
  const metrics = readAsV2(object).spec?.metrics;
  return itemsOf(metrics).flatMap((metric) => {
    const body = metric.type === "Resource" || metric.type === "ContainerResource" ? bodyOf(metric) : undefined;
    if (!isCpuOrMemory(body?.name)) return [];
    const flat = object.apiVersion === "autoscaling/v1";
    return {
      resource: body.name,
      container: metric.type === "Resource" ? undefined : body.container,
      // The controller goes by the field that is set, whatever `target.type` says.
      utilization: body.target?.averageValue == null && body.target?.averageUtilization != null,
      path: flat ? "/spec/targetCPUUtilizationPercentage" : `/spec/metrics/${metrics?.indexOf(metric)}`,
    };
  });
}
