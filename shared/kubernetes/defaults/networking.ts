import { itemsOf } from "../object.ts";
import { ASSIGNED, type Fields, orElse, type Shape, struct, TEXT_MAP } from "./shape.ts";

const protocol = orElse("TCP");

const hasClusterIp = ({ type }: Fields): boolean => type !== "ExternalName";
const hasNodePorts = ({ type }: Fields): boolean => type === "NodePort" || type === "LoadBalancer";
const when = (holds: (spec: Fields) => boolean, value: unknown): Shape => ({
  fill: (spec) => (holds(spec) ? value : undefined),
});

function withNodePorts(ports: unknown, spec: Fields): unknown {
  if (!hasNodePorts(spec) || spec.allocateLoadBalancerNodePorts === false) return ports;
  return itemsOf(ports as Fields[]).map((port) => ({ ...port, nodePort: port.nodePort || ASSIGNED }));
}

export const serviceSpec = struct({
  type: orElse("ClusterIP"),
  selector: TEXT_MAP,
  ports: { fields: { protocol, targetPort: { fill: ({ port }) => port } }, rewrite: withNodePorts },
  sessionAffinity: orElse("None"),
  sessionAffinityConfig: {
    ...when(({ sessionAffinity }) => sessionAffinity === "ClientIP", {}),
    fields: { clientIP: orElse({}, { timeoutSeconds: orElse(10_800) }) },
  },
  internalTrafficPolicy: when(hasClusterIp, "Cluster"),
  externalTrafficPolicy: when((spec) => hasNodePorts(spec) || (spec.externalIPs as unknown[])?.length > 0, "Cluster"),
  allocateLoadBalancerNodePorts: when(({ type }) => type === "LoadBalancer", true),
  clusterIP: when(hasClusterIp, ASSIGNED),
  clusterIPs: when(hasClusterIp, ASSIGNED),
  ipFamilies: when(hasClusterIp, ASSIGNED),
  ipFamilyPolicy: when(hasClusterIp, ASSIGNED),
});

const traffic = struct({ ports: struct({ protocol }) });

export const networkPolicySpec = orElse(
  {},
  {
    podSelector: orElse({}),
    policyTypes: {
      fill: ({ egress }) => (itemsOf(egress as Fields[]).length > 0 ? ["Ingress", "Egress"] : ["Ingress"]),
    },
    ingress: traffic,
    egress: traffic,
  },
);
