import type { KubeObject } from "../../../shared/kubernetes/object.ts";
import { readManifests, readObjects, wholly } from "../../../shared/manifests/read.ts";
import { listOf } from "../../../shared/manifests/write.ts";
import { type CheckOptions, check, releaseIn, rulesetOf } from "../../../shared/operations/check.ts";
import { convert, targetVersion } from "../../../shared/operations/convert.ts";
import { plan } from "../../../shared/operations/plan.ts";
import type { RuleFlags } from "../../../shared/protocol/api/operations.ts";
import { route } from "../http/route.ts";

/** The file that a location names. */
const BODY = "body";

function checkOptionsOf({ only, partial, namespace, "kubernetes-version": version }: RuleFlags): CheckOptions {
  const release = version === undefined ? undefined : releaseIn(version);
  return { now: Date.now(), ruleset: rulesetOf(only?.toString()), partial, namespace, release };
}

/** Objects go through the reader too, so that they are held to the same form as text. */
function objectsIn(given: unknown, field: string): KubeObject[] {
  if (typeof given === "string") return readObjects(given, field);
  return readObjects(JSON.stringify(Array.isArray(given) ? listOf(given) : given), field);
}

export const operationRoutes = [
  route("POST /v1/check", ({ body, query }) => check(wholly(readManifests(body, BODY)), checkOptionsOf(query))),
  route("POST /v1/convert", ({ body, query }) => convert(readObjects(body, BODY), targetVersion(query.to))),
  route("POST /v1/plan", ({ body, query }) =>
    plan(objectsIn(body.manifests, "manifests"), objectsIn(body.live ?? [], "live"), query.namespace),
  ),
];
