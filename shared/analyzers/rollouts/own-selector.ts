import { controllerOf, isMap, type KubeObject, type Labels } from "../../kubernetes/object.ts";
import { type LabelSelector, type Selector, selectorOf, selectorOfMap } from "../../kubernetes/selectors.ts";
import * as types from "../../kubernetes/types.ts";
import { WORKLOADS, type Workload } from "../../kubernetes/workloads.ts";
import { defineFact } from "../../snapshot/entry.ts";
import { podSelection } from "../../snapshot/relations/selectors.ts";

const WITHOUT_SELECTOR = [types.POD, types.STACK, types.STACK_SET];
export const SELECTING_WORKLOADS = WORKLOADS.filter((type) => !WITHOUT_SELECTOR.includes(type));

const OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist"];

/** A workload's `selector` field, or undefined if that is absent or unreadable. */
export function readSelector(type: string, written: unknown): Selector | undefined {
  if (!isMap(written)) return undefined;
  if (type === types.REPLICATION_CONTROLLER) {
    return Object.values(written).some(isMap) ? undefined : selectorOfMap(written as Labels);
  }
  const selector = selectorOf(written as LabelSelector);
  return selector.every(({ operator }) => OPERATORS.includes(operator)) ? selector : undefined;
}

/** Generated selectors are unique by construction, so they are not worth an index row. */
function isGenerated(type: string, workload: KubeObject<{ manualSelector?: boolean }>): boolean {
  if (type === types.JOB || type === types.CRON_JOB) return workload.spec?.manualSelector !== true;
  return type === types.REPLICA_SET && controllerOf(workload) !== undefined;
}

/** What a workload's own selector matches. */
export const workloadSelection = podSelection(
  "workload",
  SELECTING_WORKLOADS,
  defineFact(SELECTING_WORKLOADS, (workload: Workload & KubeObject<{ manualSelector?: boolean }>, { type }) => {
    if (isGenerated(type, workload)) return null;
    const { spec } = workload;
    const defaults = type === types.REPLICATION_CONTROLLER ? spec?.template?.metadata?.labels : undefined;
    const selector = readSelector(type, spec?.selector ?? defaults);
    return selector?.length ? selector : null;
  }),
);
