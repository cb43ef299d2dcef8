import { isMap, type KubeObject } from "../../kubernetes/object.ts";
import { keyOf, NAMESPACE } from "../../kubernetes/types.ts";
import { defineFact } from "../entry.ts";
import { link, toRange } from "../links.ts";
import { NOTHING } from "../snapshot.ts";

/** From an object to its Namespace, if that is in view. */
export const namespaceOf = link(
  { sources: "any", targets: [NAMESPACE] },
  {
    find(graph, { namespace }) {
      const found = graph.snapshot.get(keyOf(NAMESPACE, "", namespace));
      return found ? [found] : NOTHING;
    },
  },
  toRange(({ name }) => ({ types: "any", namespace: name })),
);

export const namespaceFacts = defineFact(
  [NAMESPACE],
  ({ metadata, status }: KubeObject<unknown, { phase?: string }>, { name }) => ({
    // The API server adds this label to every Namespace.
    labels: { ...(isMap(metadata.labels) ? metadata.labels : {}), "kubernetes.io/metadata.name": name } as Record<
      string,
      string
    >,
    annotations: isMap(metadata.annotations) ? metadata.annotations : {},
    deleting: metadata.deletionTimestamp != null || status?.phase === "Terminating",
  }),
);
