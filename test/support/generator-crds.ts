/** A definition that takes any content, for a kind whose own controller no test runs. */
export function openCrd(group, version, kind, plural) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, subresources: { status: {} }, schema }],
    },
  };
}

export const OTHER_CRDS = [
  openCrd("zalando.org", "v1", "RouteGroup", "routegroups"),
  openCrd("rollouts.kruise.io", "v1beta1", "Rollout", "rollouts"),
  openCrd("rollouts.kruise.io", "v1alpha1", "RolloutHistory", "rollouthistories"),
];
