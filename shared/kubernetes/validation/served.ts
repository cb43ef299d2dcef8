import { firstServedIn, retirementOf } from "../api-versions.ts";
import type { KubeObject } from "../object.ts";
import { groupOfType, HPA, kindOfType, SCALED_OBJECT, typeInGroup } from "../types.ts";
import { VALIDATED_TYPES } from "./kinds.ts";
import { type Faults, fault } from "./schema.ts";

/** No custom resource can be in a group with no dot, so Kubernetes alone decides what these hold. */
const CLOSED_GROUPS = ["", "apps", "autoscaling", "batch", "extensions", "policy"];

const BUILT_IN = VALIDATED_TYPES.filter((type) => type !== SCALED_OBJECT);

/** The built-in type that each of these stands for: itself, or the one whose kind is written with a wrong group. */
const MEANT = new Map(
  BUILT_IN.flatMap((type) =>
    [groupOfType(type), ...CLOSED_GROUPS].map((group) => [typeInGroup(group, kindOfType(type)), type] as const),
  ),
);

export const MISGROUPED_TYPES: readonly string[] = [...MEANT.keys()].filter((type) => !BUILT_IN.includes(type));

const STABLE_VERSIONS = new Map(
  BUILT_IN.map((type) => {
    const prefix = groupOfType(type) && `${groupOfType(type)}/`;
    return [type, type === HPA ? [`${prefix}v2`, `${prefix}v1`] : [`${prefix}v1`]];
  }),
);

/** Whether a built-in kind is in a version that the release never had. One that it has removed is no fault here. */
export function unservedVersion(type: string, { apiVersion, kind }: KubeObject, release: number): Faults {
  const stable = STABLE_VERSIONS.get(MEANT.get(type) ?? "");
  if (!stable || retirementOf(apiVersion, kind)) return undefined;
  if (!stable.includes(apiVersion)) return fault("/apiVersion", `must be ${stable.join(" or ")}, not "${apiVersion}"`);
  const since = firstServedIn(apiVersion, kind);
  return release < since
    ? fault("/apiVersion", `is ${apiVersion}, which is served only from Kubernetes 1.${since}`)
    : undefined;
}
