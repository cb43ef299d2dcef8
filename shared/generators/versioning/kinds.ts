import { groupOfType, kindOfType } from "../../kubernetes/types.ts";

// A `.k8s.io` suffix proves nothing: the Gateway API and volume snapshots are custom kinds.
const BUILT_IN_GROUPS = new Set([
  "",
  "apps",
  "autoscaling",
  "batch",
  "extensions",
  "policy",
  ...[
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "settings",
    "storage",
    "storagemigration",
  ].map((group) => `${group}.k8s.io`),
]);

export function isBuiltIn(type: string): boolean {
  return BUILT_IN_GROUPS.has(groupOfType(type));
}

/** A kind as Spinnaker spells it in its annotations. */
export function kindWordOf(type: string): string {
  if (!isBuiltIn(type)) return type;
  const kind = kindOfType(type);
  if (kind === "HorizontalPodAutoscaler") return kind.toLowerCase();
  return kind === "APIService" ? "apiService" : kind.charAt(0).toLowerCase() + kind.slice(1);
}

const DEPLOY_ORDER = [
  ["Namespace"],
  ["Role", "ClusterRole"],
  ["RoleBinding", "ClusterRoleBinding", "CustomResourceDefinition"],
  [
    "ServiceAccount",
    "StorageClass",
    "PersistentVolume",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
  ],
  ["ConfigMap", "Secret", "PersistentVolumeClaim"],
  ["Service", "Ingress", "NetworkPolicy"],
  ["APIService"],
  ["LimitRange", "PodDisruptionBudget", "PodPreset", "PodSecurityPolicy"],
  ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"],
  ["HorizontalPodAutoscaler"],
];

const RANKS = new Map(DEPLOY_ORDER.flatMap((kinds, rank) => kinds.map((kind) => [kind, rank])));

/** Lower ranks are applied first. Custom kinds go last, even those that share a built-in kind's name. */
export function deployRankOf(type: string): number {
  return (isBuiltIn(type) ? RANKS.get(kindOfType(type)) : undefined) ?? DEPLOY_ORDER.length;
}
