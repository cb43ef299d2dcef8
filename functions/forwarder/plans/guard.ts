import type * as z from "zod";
import { contentOf, neighbourOf } from "../../../shared/engine/applier.ts";
import { type Blueprint, build } from "../../../shared/generators/blueprint.ts";
import type { KubeObject } from "../../../shared/kubernetes/object.ts";
import { sameJson } from "../../../shared/kubernetes/pointer.ts";
import { typeOf } from "../../../shared/kubernetes/types.ts";
import type { Step } from "../../../shared/protocol/plans.ts";

/** The step is not one that the grant permits. */
export class Refusal extends Error {}

/** The cluster is no longer as the plan assumes. */
export class Staleness extends Error {}

/** A step that has passed its guard, with what it copies filled in from the live sources. */
export interface Vetted {
  step: Step;
  /** The object that it changes or deletes. */
  live?: KubeObject;
  value?: unknown;
}

/** Judges the steps of one owner's plan, in order. It takes the service's word for nothing. */
export type Guard = (step: Step) => Promise<Vetted>;

export function demand(condition: unknown, reason: string): asserts condition {
  if (!condition) throw new Refusal(reason);
}

/** A watch stays on the API version that it began with, which a CRD may since have ceased to prefer. */
function inAnyVersion(copies: (Step & { op: "set" })["copies"]): unknown {
  return copies.map(({ source, from, to }) => [typeOf(source), source.name, from, to]);
}

/**
 * The value that a step writes, if the step is just what the generator's table gives for the live sources: the same
 * literal, and the same pointers into the same objects. So the service chooses only what went into `permitted`.
 */
export function matching<Value>(step: Step, permitted: Blueprint<Value> | undefined): Value {
  demand(permitted && step.op !== "delete", "its source asks for no such object");
  const { literal, copies } = contentOf(permitted);
  demand(
    sameJson(inAnyVersion(step.copies), inAnyVersion(copies)),
    "it copies from other objects or fields than its kind may",
  );
  demand(sameJson(step.literal, literal), "its content is not what its source gives");
  demand(step.op === "set" || sameJson(step.target, neighbourOf(literal as KubeObject)), "it is misnamed");
  return build(permitted);
}

/** The value of a `set` step that copies nothing, without any field that the schema does not name. */
export function literalOf<Value>(step: Step & { op: "set" }, schema: z.ZodType<Value>): Value {
  const { success, data } = schema.safeParse(step.literal ?? undefined);
  demand(success && step.copies.length === 0, `its value does not fit ${step.part}`);
  return data;
}
