import { defineRule } from "../../engine/rule.ts";
import { ownValue } from "../../kubernetes/object.ts";
import { type Ingress, ingressBackends } from "../../kubernetes/traffic.ts";
import { INGRESS } from "../../kubernetes/types.ts";
import { byKey, defineFact, type Entry } from "../../snapshot/entry.ts";
import { perList } from "../../snapshot/graph.ts";
import { commonTerm } from "../../snapshot/links.ts";
import { anIngress } from "./example-objects.ts";

const CANARY = "nginx.ingress.kubernetes.io/canary";

/** Each request pattern that an Ingress claims, and where it sends it. A canary claims none: it shares them. */
const claims = defineFact([INGRESS], (ingress: Ingress, { namespace }) => {
  const { annotations } = ingress.metadata;
  if (String(ownValue(annotations, CANARY)).toLowerCase() === "true") return [];
  const className = ingress.spec?.ingressClassName ?? ownValue(annotations, "kubernetes.io/ingress.class") ?? "";
  return ingressBackends(ingress, namespace).flatMap(({ match, service, port, path }) => {
    if (!match) return [];
    const pattern = `${match.host || "*"}${match.path || "/"}`;
    return {
      term: `${className} ${match.pathType} ${pattern}`,
      pattern,
      backend: `${namespace}/${service}:${port}`,
      path,
    };
  });
});

const sharesRoute = commonTerm({
  id: "ingress-route",
  types: [INGRESS],
  terms: (entry) => claims(entry).map(({ term }) => term),
});

/** For each term, the first Ingress to send it to each set of backends. */
const claimants = perList((ingresses) => {
  const byTerm = new Map<string, Map<string, { rival: Entry; backends: Set<string> }>>();
  for (const rival of ingresses) {
    for (const [term, alike] of Map.groupBy(claims(rival), ({ term }) => term)) {
      const backends = alike.map(({ backend }) => backend);
      const known = byTerm.get(term) ?? new Map();
      if (!known.has(backends.join())) known.set(backends.join(), { rival, backends: new Set(backends) });
      byTerm.set(term, known);
    }
  }
  return byTerm;
});

const other = { name: "basket" };

export const ingressRouteConflict = defineRule({
  id: "ingress-route-conflict",
  severity: "medium",
  subjects: [INGRESS],
  follows: [sharesRoute],
  summary: "Two Ingresses of one class send the same host and path to different backends.",
  why: "The controller picks one of them, and the other's backend gets no traffic.",
  remedy: "Give each Ingress its own host or path, or remove the one that is left over.",
  examples: () => ({
    bad: [{ title: "the same host and path", objects: [anIngress(), anIngress("basket", { number: 80 }, other)] }],
    good: [
      {
        title: "another path on the host",
        objects: [anIngress(), anIngress("basket", { number: 80 }, other, "/basket")],
      },
      {
        title: "a canary",
        objects: [anIngress(), anIngress("basket", { number: 80 }, { ...other, annotations: { [CANARY]: "true" } })],
      },
    ],
  }),
  check(ingress, view) {
    const sharing = view.follow(sharesRoute, ingress);
    if (sharing.length < 2) return undefined;
    const byTerm = claimants(sharing, view);
    const conflicts = claims(ingress).flatMap((claim) => {
      const rivals = byTerm.get(claim.term)?.values();
      const found = rivals?.find(({ backends }) => !backends.has(claim.backend));
      return found ? { ...claim, ...found } : [];
    });
    const [first] = conflicts.sort((a, b) => byKey(a.rival, b.rival));
    if (!first) return undefined;
    const { pattern, backend, path, rival } = first;
    const [theirs] = first.backends;
    const name = `${rival.namespace}/${rival.name}`;
    return {
      path,
      message: `It sends ${pattern} to ${backend}, and Ingress ${name} sends it to ${theirs}.`,
      details: { route: pattern, other: name },
    };
  },
});
