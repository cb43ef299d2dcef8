import { mayMakeUnseenPods } from "../../kubernetes/custom-resources.ts";
import { BUDGET, NETWORK_POLICY, SERVICE } from "../../kubernetes/types.ts";
import { link, toRange } from "../links.ts";
import { type Index, NOTHING } from "../snapshot.ts";

const SELECTING = [SERVICE, BUDGET, NETWORK_POLICY];

// Objects of one type come together, so remembering the last answer spares nearly every test.
let last = { type: "", unknown: false };

function isUnknown(type: string): boolean {
  if (type !== last.type) last = { type, unknown: mayMakeUnseenPods(type) };
  return last.unknown;
}

const index: Index = {
  id: "unknown",
  types: "any",
  terms: ({ type, namespace }) => (isUnknown(type) ? [namespace] : NOTHING),
};

/** From an object with a pod selector to the custom resources in its namespace that an operator may turn into pods. */
export const unknownResources = link(
  { sources: SELECTING, targets: "any" },
  { find: ({ snapshot }, { namespace }) => snapshot.lookup(index, namespace, Number.POSITIVE_INFINITY) ?? NOTHING },
  toRange(({ type, namespace }) => (isUnknown(type) ? { types: SELECTING, namespace } : undefined)),
  [index],
);
