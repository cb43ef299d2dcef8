import { type Condition, controllerOf, itemsOf } from "../kubernetes/object.ts";
import * as types from "../kubernetes/types.ts";
import { HIDDEN_PREFIX } from "./hidden.ts";
import { BARE_METADATA, METADATA, TEMPLATE_METADATA, URL_PATH } from "./metadata.ts";
import { CLAIM_SPEC, CLAIM_TEMPLATE, POD_SPEC, POD_TEMPLATE } from "./pod-template.ts";
import { applyShape, byKey, fields, hide, hidingRest, reduced, type Shape } from "./shape.ts";

function object(shaped: Record<string, Shape>, clear = ""): Shape {
  return fields(`apiVersion kind ${clear}`, { metadata: METADATA, ...shaped });
}

/** A kind that leaves as its identity and labels, so only its metadata is asked of the API server. */
export const IDENTITY_ONLY: Shape = object({ metadata: BARE_METADATA });

/** A message can quote anything, and the other times move with every heartbeat. */
const condition = fields("type status reason lastTransitionTime");

function conditions(...kept: string[]): Shape {
  return reduced<Condition[]>("dropped", (all, trimming) =>
    applyShape(
      condition,
      itemsOf(all).filter(({ type }) => kept.includes(type)),
      trimming,
    ),
  );
}

// Workloads

const workloadStatus = fields(
  `observedGeneration phase replicas readyReplicas availableReplicas updatedReplicas updatedReadyReplicas
   desiredNumberScheduled updatedNumberScheduled numberAvailable numberReady currentRevision updateRevision
   pauseConditions currentPodHash`,
  { conditions: condition },
);

const WORKLOAD_FIELDS = `replicas selector paused minReadySeconds progressDeadlineSeconds revisionHistoryLimit updateStrategy
  serviceName podManagementPolicy ordinals persistentVolumeClaimRetentionPolicy workloadRef progressDeadlineAbort`;

function workload(shaped: Record<string, Shape> = {}, status = workloadStatus): Shape {
  const spec = hidingRest(WORKLOAD_FIELDS, { template: POD_TEMPLATE, volumeClaimTemplates: CLAIM_TEMPLATE, ...shaped });
  return object({ spec, status });
}

/** Analysis arguments and header routes, which are hidden, often hold credentials. */
const argoStrategy = hidingRest("", {
  canary: hidingRest("maxSurge maxUnavailable canaryService stableService antiAffinity", {
    steps: hidingRest("setWeight pause setCanaryScale"),
    canaryMetadata: TEMPLATE_METADATA,
    stableMetadata: TEMPLATE_METADATA,
  }),
  blueGreen: hidingRest("maxUnavailable activeService previewService antiAffinity autoPromotionEnabled", {
    activeMetadata: TEMPLATE_METADATA,
    previewMetadata: TEMPLATE_METADATA,
  }),
});

/** The status of a Deployment's ReplicaSet only repeats the Deployment's. */
const statusUnlessOwned = reduced("dropped", (status, trimming) =>
  controllerOf(trimming.object)?.kind === "Deployment" ? undefined : applyShape(workloadStatus, status, trimming),
);

const jobSpec = hidingRest(
  `activeDeadlineSeconds backoffLimit backoffLimitPerIndex completionMode completions managedBy manualSelector
   maxFailedIndexes parallelism podFailurePolicy podReplacementPolicy selector successPolicy suspend
   ttlSecondsAfterFinished`,
  { template: POD_TEMPLATE },
);

const cronJobSpec = hidingRest(
  "schedule timeZone concurrencyPolicy suspend startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit",
  { jobTemplate: hidingRest("", { metadata: TEMPLATE_METADATA, spec: jobSpec }) },
);

// Scalers

/** While it is true, the reason of `AbleToScale` follows each recommendation. */
const scalerConditions = reduced<Condition[]>("dropped", (all, trimming) =>
  applyShape(
    condition,
    itemsOf(all).map((one) => (one.type === "AbleToScale" && one.status === "True" ? { ...one, reason: null } : one)),
    trimming,
  ),
);

/** A trigger's metadata holds queries and connection strings, except for the two that scale on a resource. */
const resourceTrigger = hidingRest("type name metricType", { metadata: hidingRest("type value containerName") });
const otherTrigger = hidingRest("type name metricType useCachedMetrics authenticationRef");
const triggers = reduced<{ type?: string }[]>(otherTrigger, (all, trimming) =>
  itemsOf(all).map((one) =>
    applyShape(one.type === "cpu" || one.type === "memory" ? resourceTrigger : otherTrigger, one, trimming),
  ),
);

const scaledObjectSpec = hidingRest(
  "scaleTargetRef minReplicaCount maxReplicaCount idleReplicaCount pollingInterval cooldownPeriod fallback",
  { triggers, advanced: hidingRest("restoreToOriginalReplicaCount horizontalPodAutoscalerConfig") },
);

// Traffic

const gatewayRouteSpec = hidingRest("parentRefs hostnames", {
  rules: hidingRest("name timeouts", {
    backendRefs: hidingRest("group kind name namespace port weight"),
    matches: hidingRest("path method"),
  }),
});

const webhooks = hidingRest(
  `name rules failurePolicy matchPolicy namespaceSelector objectSelector sideEffects timeoutSeconds
   admissionReviewVersions reinvocationPolicy`,
  {
    matchConditions: hidingRest("name"),
    clientConfig: fields("", { service: hidingRest("name namespace port"), url: "hidden" }),
  },
);

// StackSets and Kruise rollouts

/** Skipper's filters and predicates can hold credentials. */
const routes = reduced("hidden", hide);
const backends = hidingRest("name type serviceName servicePort algorithm");
const stackRouting = hidingRest("enabled hosts backendPort path lbAlgorithm", {
  metadata: TEMPLATE_METADATA,
  routes,
  additionalBackends: backends,
});

const stackMetric = hidingRest(
  "type average averageUtilization container queue zmon scalingSchedule clusterScalingSchedule requestsPerSecond",
  { endpoint: hidingRest("name port key", { path: URL_PATH }) },
);

const stackSpec = hidingRest("version replicas minReadySeconds strategy horizontalPodAutoscaler", {
  autoscaler: hidingRest("minReplicas maxReplicas behavior", { metrics: stackMetric }),
  service: hidingRest("ports", { metadata: TEMPLATE_METADATA }),
  ingress: stackRouting,
  routegroup: stackRouting,
  podTemplate: POD_TEMPLATE,
});

const stackSetSpec = hidingRest("stackLifecycle minReadyPercent traffic externalIngress", {
  ingress: stackRouting,
  routegroup: stackRouting,
  stackTemplate: hidingRest("", { metadata: TEMPLATE_METADATA, spec: stackSpec }),
});

/** Another controller's CRDs may add to a status, such as conditions with messages. */
const stackSetStatus = fields("stacks readyStacks stacksWithTraffic observedStackVersion traffic");
const stackStatus = fields(
  `actualTrafficWeight desiredTrafficWeight replicas readyReplicas updatedReplicas desiredReplicas prescalingStatus
   noTrafficSince labelSelector`,
);

const kruiseStrategy = fields("", {
  steps: fields("weight traffic replicas pause"),
  trafficRoutings: fields("service", { ingress: fields("name"), gateway: fields("httpRouteName") }),
});

const kruiseRollout = object({
  spec: fields("workloadRef objectRef disabled", {
    strategy: fields("paused", { canary: kruiseStrategy, blueGreen: kruiseStrategy }),
  }),
  status: fields("phase observedGeneration", {
    conditions: condition,
    canaryStatus: fields("observedRolloutID"),
    blueGreenStatus: fields("observedRolloutID"),
  }),
});

// Configuration

/** Not even a hash of the values leaves. */
const keysOnly = byKey(() => reduced("hidden", () => HIDDEN_PREFIX));
const configuration = object({ metadata: BARE_METADATA, data: keysOnly, binaryData: keysOnly }, "type immutable");

const argoApplicationSpec = fields("", {
  destination: fields("namespace"),
  syncPolicy: fields("syncOptions"),
  ignoreDifferences: fields("group kind name namespace jsonPointers jqPathExpressions managedFieldsManagers"),
});

/** The types that a forwarder watches, in the order of their first lists, and what leaves the cluster of each. */
export const FORWARDED: ReadonlyMap<string, Shape> = new Map([
  [types.NAMESPACE, object({ status: fields("phase") })],
  [
    types.NODE,
    object({
      metadata: BARE_METADATA,
      spec: fields("unschedulable taints"),
      status: fields("", { conditions: conditions("Ready") }),
    }),
  ],
  [types.CRD, IDENTITY_ONLY],
  [types.PRIORITY_CLASS, object({}, "value globalDefault preemptionPolicy")],
  [types.INGRESS_CLASS, object({ spec: fields("controller") })],
  [types.VALIDATING_WEBHOOKS, object({ webhooks })],
  [types.MUTATING_WEBHOOKS, object({ webhooks })],
  [types.LIMIT_RANGE, object({ spec: "clear" })],
  [types.RESOURCE_QUOTA, object({ spec: "clear", status: fields("hard used") })],

  [types.CONFIG_MAP, configuration],
  [types.SECRET, configuration],
  [types.SERVICE_ACCOUNT, IDENTITY_ONLY],
  [types.CLAIM, object({ spec: CLAIM_SPEC })],
  ["Certificate.cert-manager.io", object({ spec: fields("secretName") })],
  ["ExternalSecret.external-secrets.io", object({ spec: fields("", { target: fields("name creationPolicy") }) })],
  ["SealedSecret.bitnami.com", IDENTITY_ONLY],

  [types.DEPLOYMENT, workload({ strategy: "clear" })],
  [types.STATEFUL_SET, workload()],
  [types.DAEMON_SET, workload()],
  [types.REPLICA_SET, workload({}, statusUnlessOwned)],
  [types.REPLICATION_CONTROLLER, workload()],
  [types.CRON_JOB, object({ spec: cronJobSpec })],
  [types.JOB, object({ spec: jobSpec, status: fields("", { conditions: conditions("Complete", "Failed") }) })],
  [types.ARGO_ROLLOUT, workload({ strategy: argoStrategy })],
  [types.CLONE_SET, workload()],
  [types.KRUISE_STATEFUL_SET, workload()],
  [types.KRUISE_DAEMON_SET, workload()],
  [types.POD, object({ spec: POD_SPEC, status: fields("phase podIP", { conditions: conditions("Ready") }) })],

  [
    types.HPA,
    object({ spec: "clear", status: fields("currentReplicas desiredReplicas", { conditions: scalerConditions }) }),
  ],
  [
    types.SCALED_OBJECT,
    object({ spec: scaledObjectSpec, status: fields("hpaName", { conditions: conditions("Ready", "Paused") }) }),
  ],
  [types.VPA, object({ spec: fields("targetRef updatePolicy resourcePolicy") })],
  [types.BUDGET, object({ spec: "clear" })],

  [types.SERVICE, object({ spec: "clear" })],
  [types.INGRESS, object({ spec: "clear" })],
  ...types.GATEWAY_ROUTES.map((type): [string, Shape] => [type, object({ spec: gatewayRouteSpec })]),
  [types.REFERENCE_GRANT, object({ spec: fields("from to") })],
  [types.NETWORK_POLICY, object({ spec: "clear" })],
  ["CiliumNetworkPolicy.cilium.io", IDENTITY_ONLY],
  ["CiliumClusterwideNetworkPolicy.cilium.io", IDENTITY_ONLY],
  ["NetworkPolicy.crd.projectcalico.org", IDENTITY_ONLY],
  ["GlobalNetworkPolicy.crd.projectcalico.org", IDENTITY_ONLY],
  ["AdminNetworkPolicy.policy.networking.k8s.io", IDENTITY_ONLY],

  [types.STACK_SET, object({ spec: stackSetSpec, status: stackSetStatus })],
  [types.STACK, object({ spec: stackSpec, status: stackStatus })],
  [types.ROUTE_GROUP, object({ spec: hidingRest("hosts defaultBackends", { routes, backends }) })],
  [types.KRUISE_ROLLOUT, kruiseRollout],
  [types.ROLLOUT_HISTORY, object({ spec: fields("", { rollout: fields("rolloutID") }), status: fields("phase") })],
  ["Application.argoproj.io", object({ spec: argoApplicationSpec })],
]);
