import { cidr, dnsLabel, ipAddress, isSubdomain, port, portName, portNumber, protocol, subdomain } from "./formats.ts";
import { labelSelector, labels } from "./metadata.ts";
import {
  anyMap,
  type Constraint,
  choice,
  each,
  exactlyOne,
  fault,
  firstRepeat,
  flag,
  format,
  integer,
  list,
  numberOrText,
  orEmpty,
  type Schema,
  struct,
  text,
  texts,
  unique,
} from "./schema.ts";

/** Kubernetes 1.36 lets a Service's name begin with a digit. */
export const serviceName: Schema = (name, release) =>
  dnsLabel(name, release) ??
  (release < 36 && /^\d/.test(String(name)) ? fault("", "must begin with a letter") : undefined);

interface ServicePort {
  name?: string;
  port: number;
  protocol?: string;
  nodePort?: number;
}

interface ServiceSpec {
  type?: string;
  clusterIP?: string;
  clusterIPs?: string[];
  externalName?: string;
  externalIPs?: string[];
  externalTrafficPolicy?: string;
  ports?: ServicePort[];
}

const portOrUnset = integer(0, 65535);

const servicePorts = list<ServicePort>(
  struct({
    name: orEmpty(dnsLabel),
    "port!": portNumber,
    targetPort: numberOrText(portOrUnset, orEmpty(portName)),
    nodePort: portOrUnset,
    protocol,
    appProtocol: text,
  }),
  (ports) => {
    const unnamed = ports.length > 1 ? ports.findIndex(({ name }) => !name) : -1;
    if (unnamed >= 0) return fault(`/${unnamed}/name`, "is required when a Service has several ports");
    const twin = firstRepeat(ports, (one) => `${one.port}/${one.protocol || "TCP"}`);
    return twin < 0 ? undefined : fault(`/${twin}/port`, "repeats an earlier port and protocol");
  },
  unique("name") as Constraint<object[]>,
);

const suitsServiceType: Constraint<ServiceSpec> = (spec) => {
  const type = spec.type || "ClusterIP";
  const headless = (spec.clusterIP || spec.clusterIPs?.[0]) === "None";
  if (type === "ExternalName") {
    if (spec.clusterIP) return fault("/clusterIP", "cannot be set with the type ExternalName");
    return spec.externalName ? undefined : fault("/externalName", "is required with the type ExternalName");
  }
  if (!headless && !spec.ports?.length) return fault("/ports", "is required unless the Service is headless");
  if (type !== "ClusterIP") return headless ? fault("/clusterIP", `cannot be None with the type ${type}`) : undefined;
  const exposed = spec.ports?.findIndex(({ nodePort }) => nodePort) ?? -1;
  if (exposed >= 0) return fault(`/ports/${exposed}/nodePort`, "cannot be set with the type ClusterIP");
  return spec.externalTrafficPolicy && !spec.externalIPs?.length
    ? fault("/externalTrafficPolicy", "can be set only on a Service that is reachable from outside")
    : undefined;
};

export const serviceSpec = struct(
  {
    type: orEmpty(choice("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")),
    ports: servicePorts,
    selector: labels,
    clusterIP: (ip, release) => (ip === "" || ip === "None" ? undefined : ipAddress(ip, release)),
    externalName: orEmpty(format("a DNS name", (name) => isSubdomain(name.replace(/\.$/, "")))),
    ...each("loadBalancerIP loadBalancerClass", text),
    ...each("clusterIPs externalIPs ipFamilies loadBalancerSourceRanges", texts),
    ...each("publishNotReadyAddresses allocateLoadBalancerNodePorts", flag),
    sessionAffinity: orEmpty(choice("None", "ClientIP")),
    externalTrafficPolicy: orEmpty(choice("Cluster", "Local")),
  },
  suitsServiceType,
);

const host = format("a lower-case DNS name with no port, which may begin with '*.'", (name) =>
  isSubdomain(name.replace(/^\*\./, "")),
);
const backendPort = struct<{ name?: string; number?: number }>(
  { name: orEmpty(portName), number: portOrUnset },
  ({ name, number }) => (!name === !number ? fault("", "must set either name or number") : undefined),
);
const backend = struct(
  { service: struct({ "name!": serviceName, "port!": backendPort }), resource: anyMap },
  exactlyOne("service", "resource"),
);
const ingressPath = struct<{ path?: string; pathType: string }>(
  { path: text, "pathType!": choice("Exact", "Prefix", "ImplementationSpecific"), "backend!": backend },
  ({ path, pathType }) =>
    path?.startsWith("/") || (!path && pathType === "ImplementationSpecific")
      ? undefined
      : fault("/path", "must begin with '/'"),
);

export const ingressSpec = struct<{ rules?: unknown[]; defaultBackend?: object }>(
  {
    ingressClassName: subdomain,
    defaultBackend: backend,
    tls: list(struct({ hosts: list(host), secretName: orEmpty(subdomain) })),
    rules: list(struct({ host: orEmpty(host), http: struct({ "paths!": list(ingressPath) }) })),
  },
  ({ rules, defaultBackend }) =>
    rules?.length || defaultBackend ? undefined : fault("", "must have rules or a defaultBackend"),
);

const peers = list(
  struct<{ podSelector?: object; namespaceSelector?: object; ipBlock?: object }>(
    { ...each("podSelector namespaceSelector", labelSelector), ipBlock: struct({ "cidr!": cidr, except: list(cidr) }) },
    ({ podSelector, namespaceSelector, ipBlock }) =>
      !ipBlock === !(podSelector || namespaceSelector)
        ? fault("", "must set either selectors or an ipBlock")
        : undefined,
  ),
);
const policyPorts = list(struct({ port, endPort: portNumber, protocol: choice("TCP", "UDP", "SCTP") }));

export const networkPolicySpec = struct({
  podSelector: labelSelector,
  policyTypes: list(choice("Ingress", "Egress")),
  ingress: list(struct({ from: peers, ports: policyPorts })),
  egress: list(struct({ to: peers, ports: policyPorts })),
});
