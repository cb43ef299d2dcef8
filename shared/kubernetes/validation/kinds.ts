import { type KubeObject, ownValue } from "../object.ts";
import * as types from "../types.ts";
import * as configuration from "./configuration.ts";
import { dnsLabel, isSubdomain, pathSegment, subdomain } from "./formats.ts";
import { metadata } from "./metadata.ts";
import { ingressSpec, networkPolicySpec, serviceName, serviceSpec } from "./network.ts";
import { budgetSpec, hpaV1Spec, hpaV2Spec, scaledObjectSpec } from "./scaling.ts";
import {
  type Constraint,
  dictionary,
  type Faults,
  type Fields,
  flag,
  format,
  INT32,
  integer,
  type Schema,
  struct,
  text,
} from "./schema.ts";
import { claimSpec, persistentVolumeSpec } from "./volumes.ts";
import * as workloads from "./workloads.ts";

interface Kind {
  /** What its names look like, if not DNS subdomains. */
  name?: Schema;
  fields?: Fields;
  constraint?: Constraint<never>;
  /** For a kind whose versions differ: the further fields of each version that is described. */
  versions?: Record<string, Fields>;
}

const shortName = (max: number): Schema =>
  format(
    `at most ${max} lower-case letters, digits and inner '-' or '.'`,
    (name) => name.length <= max && isSubdomain(name),
  );
const withSpec = (spec: Schema, name?: Schema): Kind => ({ name, fields: { "spec!": spec } });
const RBAC = "rbac.authorization.k8s.io";
const role: Kind = { name: pathSegment, fields: { rules: configuration.policyRules } };
const webhookConfiguration: Kind = { versions: { v1: { webhooks: configuration.webhooks } } };

const KINDS = new Map<string, Kind>([
  [types.POD, { ...withSpec(workloads.barePodSpec), constraint: workloads.barePodMounts }],
  [types.DEPLOYMENT, withSpec(workloads.deploymentSpec)],
  [types.STATEFUL_SET, withSpec(workloads.statefulSetSpec, dnsLabel)],
  [types.DAEMON_SET, withSpec(workloads.daemonSetSpec)],
  [types.REPLICA_SET, withSpec(workloads.replicaSetSpec)],
  [types.REPLICATION_CONTROLLER, withSpec(workloads.replicationControllerSpec)],
  // A Job's name becomes a label value, and a CronJob adds 11 characters to name each Job.
  [types.JOB, withSpec(workloads.jobSpec, shortName(63))],
  [types.CRON_JOB, withSpec(workloads.cronJobSpec, shortName(52))],
  [
    types.HPA,
    {
      versions: {
        v1: { "spec!": hpaV1Spec },
        v2beta1: { "spec!": hpaV1Spec },
        v2beta2: { "spec!": hpaV2Spec },
        v2: { "spec!": hpaV2Spec },
      },
    },
  ],
  [types.SCALED_OBJECT, withSpec(scaledObjectSpec)],
  [types.BUDGET, { name: pathSegment, fields: { spec: budgetSpec } }],
  [types.SERVICE, withSpec(serviceSpec, serviceName)],
  [types.INGRESS, { versions: { v1: { "spec!": ingressSpec } } }],
  [types.INGRESS_CLASS, withSpec(struct({ "controller!": text }))],
  [types.NETWORK_POLICY, { fields: { spec: networkPolicySpec } }],
  [types.CONFIG_MAP, { fields: configuration.CONFIG_MAP_FIELDS }],
  [types.SECRET, { fields: configuration.SECRET_FIELDS, constraint: configuration.secretHasItsKeys }],
  [types.SERVICE_ACCOUNT, { fields: configuration.SERVICE_ACCOUNT_FIELDS }],
  [types.CLAIM, withSpec(claimSpec)],
  ["PersistentVolume", withSpec(persistentVolumeSpec)],
  [
    "StorageClass.storage.k8s.io",
    { fields: { "provisioner!": text, parameters: dictionary(text, text), allowVolumeExpansion: flag } },
  ],
  [types.NAMESPACE, { name: dnsLabel }],
  [types.RESOURCE_QUOTA, { fields: { spec: configuration.quotaSpec } }],
  [types.LIMIT_RANGE, { fields: { spec: configuration.limitRangeSpec } }],
  [types.PRIORITY_CLASS, { fields: { value: integer(-INT32 - 1), globalDefault: flag } }],
  [`Role.${RBAC}`, role],
  [`ClusterRole.${RBAC}`, role],
  [`RoleBinding.${RBAC}`, { name: pathSegment, fields: configuration.bindingFields("namespace") }],
  [`ClusterRoleBinding.${RBAC}`, { name: pathSegment, fields: configuration.bindingFields("cluster") }],
  [types.VALIDATING_WEBHOOKS, webhookConfiguration],
  [types.MUTATING_WEBHOOKS, webhookConfiguration],
  [types.CRD, {}],
  ["Endpoints", {}],
  ["EndpointSlice.discovery.k8s.io", {}],
  ["RuntimeClass.node.k8s.io", {}],
]);

export const VALIDATED_TYPES: readonly string[] = [...KINDS.keys()];

const schemas = new Map<string, Schema>();

function schemaOf(type: string, kind: Kind, apiVersion: string): Schema {
  const versioned = ownValue(kind.versions, apiVersion.slice(apiVersion.indexOf("/") + 1));
  const id = versioned ? `${type} ${apiVersion}` : type;
  let schema = schemas.get(id);
  if (!schema) {
    // The API server makes up a name for a LimitRange that has none.
    const meta = metadata(kind.name ?? subdomain, !types.isClusterScoped(type), type === types.LIMIT_RANGE);
    const constraints = kind.constraint ? [kind.constraint] : [];
    schema = struct({ metadata: meta, ...kind.fields, ...versioned }, ...constraints);
    schemas.set(id, schema);
  }
  return schema;
}

/** Why the API server of this release would refuse to create the object. Unknown kinds and fields are let be. */
export function faultsOf(type: string, object: KubeObject, release: number): Faults {
  const kind = KINDS.get(type);
  return kind && schemaOf(type, kind, object.apiVersion)(object, release);
}
