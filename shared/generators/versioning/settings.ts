import { InputError } from "../../errors.ts";
import { describeRef, type KubeObject, ownValue } from "../../kubernetes/object.ts";
import * as types from "../../kubernetes/types.ts";
import { refOf, type Subject } from "../../snapshot/entry.ts";

const VERSIONED = "strategy.spinnaker.io/versioned";
export const USE_SOURCE_CAPACITY = "strategy.spinnaker.io/use-source-capacity";
const MAX_VERSION_HISTORY = "strategy.spinnaker.io/max-version-history";

const VERSIONED_BY_DEFAULT: readonly string[] = [types.CONFIG_MAP, types.SECRET, types.POD, types.REPLICA_SET];

/** The kinds on which `use-source-capacity` has an effect. */
export const CAPACITY_TYPES: readonly string[] = [
  types.DEPLOYMENT,
  types.REPLICA_SET,
  types.STATEFUL_SET,
  types.CLONE_SET,
  types.KRUISE_STATEFUL_SET,
  types.ARGO_ROLLOUT,
];

function switchOf({ metadata }: KubeObject, key: string): boolean | undefined {
  const value = ownValue(metadata.annotations, key);
  return value === undefined ? undefined : String(value).toLowerCase() === "true";
}

/** An object with only a `generateName` has no base name to number. */
export function isVersioned({ type, object }: Subject): boolean {
  return Boolean(object.metadata.name) && (switchOf(object, VERSIONED) ?? VERSIONED_BY_DEFAULT.includes(type));
}

export function usesSourceCapacity({ type, object }: Pick<Subject, "type" | "object">): boolean {
  return CAPACITY_TYPES.includes(type) && switchOf(object, USE_SOURCE_CAPACITY) === true;
}

/** How many versions to keep, the planned one included. */
export function historyLimitOf(manifest: Subject): number {
  const value = ownValue(manifest.object.metadata.annotations, MAX_VERSION_HISTORY);
  if (value === undefined) return Number.POSITIVE_INFINITY;
  if (!/^\d+$/.test(String(value))) {
    throw new InputError(
      `${describeRef(refOf(manifest))}: ${MAX_VERSION_HISTORY} must be a whole number of zero or more, ` +
        `not ${JSON.stringify(value)}`,
    );
  }
  return Math.max(1, Number(value));
}
