import type { Dependent } from "../engine/affected.ts";
import { fingerprint } from "../engine/fingerprint.ts";
import { isHidden } from "../forwarding/hidden.ts";
import { parseImage } from "../kubernetes/images.ts";
import { type PlacedContainer, PROBES } from "../kubernetes/pod-spec.ts";
import { BUDGET } from "../kubernetes/types.ts";
import { ROLLING_WORKLOADS } from "../rollouts/reading.ts";
import type { Subject } from "../snapshot/entry.ts";
import type { Graph, Relation } from "../snapshot/graph.ts";
import { SCALERS, scalers } from "../snapshot/relations/scaling.ts";
import { budgetSelection } from "../snapshot/relations/selectors.ts";

/**
 * What should be alike in every copy of a workload, by aspect: `strategy`, `updateStrategy`, `budget`, `scaler`, and
 * `tag`, `digest` and `probes` followed by a slash and a container's name. An aspect that is absent is not compared.
 */
export type Traits = Record<string, string>;

export const ABSENT = "none";

/** The paths that traits are read from. */
export const TRAIT_PATHS: Dependent = { subjects: ROLLING_WORKLOADS, follows: [budgetSelection.selectors, scalers] };

/** Injection can happen before the apply, as with `istioctl kube-inject`. Their versions follow the cluster's mesh. */
const INJECTED =
  /^(?:(?:istio|linkerd)-(?:proxy|init|validation)|linkerd-network-validator|vault-agent(?:-init)?|daprd)$/;

/** Each cluster hashes under a key of its own, and a partition is how far a rollout has come. */
function comparable(value: unknown): string {
  const text = JSON.stringify(value, (key, inner) => (key === "partition" ? undefined : isHidden(inner) || inner));
  return fingerprint(text);
}

export function traitsOf(subject: Subject, graph: Graph, containers: readonly PlacedContainer[]): Traits {
  const traits: Traits = {};
  for (const { container } of containers) {
    const { name = "", image = "" } = container;
    if (INJECTED.test(name)) continue;
    const { digest, tag = digest ? undefined : "latest" } = parseImage(String(image));
    if (tag) traits[`tag/${name}`] = tag;
    if (digest) traits[`digest/${name}`] = digest;
    const probes = PROBES.map((probe) => container[probe]);
    traits[`probes/${name}`] = probes.some(Boolean) ? comparable(probes) : ABSENT;
  }

  const spec = Object(subject.object.spec);
  for (const field of ["strategy", "updateStrategy"]) if (spec[field]) traits[field] = comparable(spec[field]);

  const notePresence = (aspect: string, relation: Relation, types: readonly string[]): void => {
    if (graph.follow(relation, subject).length > 0) traits[aspect] = "present";
    else if (types.every((type) => graph.snapshot.isComplete(type, subject.namespace))) traits[aspect] = ABSENT;
  };
  notePresence("budget", budgetSelection.selectors, [BUDGET]);
  notePresence("scaler", scalers, SCALERS);
  return traits;
}
