import { InputError } from "../../../shared/errors.ts";
import type { KubeObject } from "../../../shared/kubernetes/object.ts";
import { type Manifest, readManifests, readObjects, wholly } from "../../../shared/manifests/read.ts";
import { listOf } from "../../../shared/manifests/write.ts";
import { type CheckOptions, type CheckReport, check, releaseIn, rulesetOf } from "../../../shared/operations/check.ts";
import { convert, targetVersion } from "../../../shared/operations/convert.ts";
import { fix } from "../../../shared/operations/fix.ts";
import { generate, timeOption } from "../../../shared/operations/generate.ts";
import { plan } from "../../../shared/operations/plan.ts";
import { simulate } from "../../../shared/operations/simulate.ts";
import type { RuleFlags } from "../../../shared/protocol/api/operations.ts";
import type { AnswerOf } from "../../../shared/protocol/api.ts";
import { authorize } from "../auth/authenticate.ts";
import { clusterOf } from "../cluster/client.ts";
import { type Call, route } from "../http/route.ts";

/** The file that locations name, unless the query gives one. */
const BODY = "body";

/** An empty body is most often a mistyped file name, and must not pass for a clean result. */
function manifestsIn(text: string, file = BODY): Manifest[] {
  const manifests = wholly(readManifests(text, file));
  if (manifests.length === 0) throw new InputError(`found no Kubernetes objects in ${file}`);
  return manifests;
}

function objectsIn(text: string, file?: string): KubeObject[] {
  return manifestsIn(text, file).map(({ object }) => object);
}

/** Objects go through the reader too, so that they are held to the same form as text. */
function asText(given: unknown): string {
  return typeof given === "string" ? given : JSON.stringify(Array.isArray(given) ? listOf(given) : given);
}

function checkOptionsOf({ only, partial, namespace, "kubernetes-version": version }: RuleFlags): CheckOptions {
  const release = version === undefined ? undefined : releaseIn(version);
  return { now: Date.now(), ruleset: rulesetOf(only?.toString()), partial, namespace, release };
}

function checkOverLive({ env, caller, body, query }: Call<"POST /v1/check">, cluster: string): Promise<CheckReport> {
  authorize(caller, "read");
  const { partial, namespace, release } = checkOptionsOf(query);
  const options = { file: query.file ?? BODY, only: query.only?.toString(), partial, namespace, release };
  return clusterOf(env, cluster).checks.overLive(body, options);
}

function asCommandPrints({ findings, notEvaluated, summary }: CheckReport): AnswerOf<"POST /v1/check"> {
  return { findings, notEvaluated, errors: [], summary: { ...summary, skipped: 0 } };
}

export const operationRoutes = [
  route("POST /v1/check", (call) => {
    const { body, query } = call;
    if (query.cluster !== undefined) return checkOverLive(call, query.cluster).then(asCommandPrints);
    return asCommandPrints(check(manifestsIn(body, query.file), checkOptionsOf(query)));
  }),
  route("POST /v1/fix", ({ body, query }) => fix(manifestsIn(body, query.file), checkOptionsOf(query)).report),
  route("POST /v1/simulate", ({ body, query }) =>
    simulate(objectsIn(body), {
      namespace: query.namespace,
      statefulSetMaxUnavailable: query["statefulset-max-unavailable"],
    }),
  ),
  route("POST /v1/convert", ({ body, query }) => convert(objectsIn(body), targetVersion(query.to))),
  route("POST /v1/generate", ({ body, query: { now, "cluster-domain": clusterDomains = [] } }) =>
    generate(objectsIn(body), { now: timeOption(now) ?? Date.now(), clusterDomains }),
  ),
  route("POST /v1/plan", ({ body: { manifests, live }, query }) =>
    plan(objectsIn(asText(manifests), "manifests"), readObjects(asText(live ?? []), "live"), query.namespace),
  ),
];
