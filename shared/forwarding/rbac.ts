import { WORKLOAD_TYPES } from "../generators/rollout-history/release.ts";
import * as types from "../kubernetes/types.ts";
import { REPLICATED_WORKLOADS } from "../kubernetes/workloads.ts";
import type { Grant } from "../protocol/wire.ts";
import { AllowList, type Extras } from "./allow-list.ts";

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

type Access = [verbs: string[], types: readonly string[], subresource?: string];

const STACK_CHILDREN = [types.DEPLOYMENT, types.HPA, types.SERVICE, types.INGRESS, types.ROUTE_GROUP];
const RECORDED = [types.KRUISE_ROLLOUT, ...WORKLOAD_TYPES, types.SERVICE, types.INGRESS, types.HTTP_ROUTE];

const GRANTED: Record<Grant, Access[]> = {
  remediate: [
    [["get", "patch"], REPLICATED_WORKLOADS],
    [["get", "create", "delete"], [types.BUDGET]],
  ],
  stacksets: [
    [["get", "patch"], [types.STACK_SET]],
    [["patch"], [types.STACK_SET, types.STACK], "status"],
    [["get", "create", "delete"], [types.STACK]],
    [["get", "create", "update"], STACK_CHILDREN],
    [["delete"], [types.HPA, types.INGRESS, types.ROUTE_GROUP]],
  ],
  "rollout-history": [
    [["get"], RECORDED],
    [["get", "create", "patch"], [types.ROLLOUT_HISTORY]],
    [["patch"], [types.ROLLOUT_HISTORY], "status"],
  ],
};

/** The plural that Kubernetes and its CRD generators give a kind unless told otherwise. */
function pluralOf(type: string): string {
  const kind = types.kindOfType(type).toLowerCase();
  if (kind === "endpoints") return kind;
  return /(s|x|z|ch|sh)$/.test(kind) ? `${kind}es` : `${kind.replace(/([^aeiou])y$/, "$1ie")}s`;
}

function rulesOf([verbs, granted, subresource]: Access): PolicyRule[] {
  return [...Map.groupBy(granted, types.groupOfType)].map(([group, inGroup]) => ({
    apiGroups: [group],
    resources: inGroup.map((type) => (subresource ? `${pluralOf(type)}/${subresource}` : pluralOf(type))),
    verbs,
  }));
}

/**
 * All the access that a forwarder with these options uses. `cluster` belongs in a ClusterRole, and `namespace` in a
 * Role in each of `namespaces`.
 */
export function rbacRulesFor(options: Extras & { allow?: readonly Grant[]; namespaces?: readonly string[] } = {}): {
  cluster: PolicyRule[];
  namespace: PolicyRule[];
} {
  const { allow = [], namespaces } = options;
  const watched = new AllowList(options).types.filter((type) => !namespaces || !types.isClusterScoped(type));
  const reading: Access = [["list", "watch"], watched];
  const rules = [reading, ...allow.flatMap((grant) => GRANTED[grant])].flatMap(rulesOf);
  // Whether the StackSet CRDs are Fencepost's own decides whether it may act on StackSets.
  const resourceNames = [types.STACK_SET, types.STACK].map((type) => `${pluralOf(type)}.${types.groupOfType(type)}`);
  const crds = allow.includes("stacksets")
    ? rulesOf([["get"], [types.CRD]]).map((rule) => ({ ...rule, resourceNames }))
    : [];
  return namespaces ? { cluster: crds, namespace: rules } : { cluster: [...rules, ...crds], namespace: [] };
}
