import type { PolicyDiff } from "../../shared/protocol/api/policy.ts";
import { clusterOf } from "./cluster/client.ts";
import type { PreviewStep } from "./cluster/policy-preview.ts";
import type { Env } from "./env.ts";
import { fleetOf } from "./fleet/client.ts";
import { Problem } from "./problem.ts";

const STEPS_A_PAGE = 40;
/** A page ends with the step that takes it past this many. */
const EFFECTS_A_PAGE = 1000;

/** A cluster, and the last key done in it. */
type Place = [cluster: string, after: string];

function placeIn(cursor: string | undefined): Place {
  if (cursor === undefined) return ["", ""];
  const [, cluster, after = ""] = /^([\w.-]+):(.*)$/s.exec(cursor) ?? [];
  if (!cluster) throw new Problem(400, "The cursor does not come from this listing.");
  return [cluster, after];
}

/** One page of what `text` would change. It walks the clusters in order, and each one's objects a step at a time. */
export async function diffPolicy(
  env: Env,
  text: string,
  { cluster: only, cursor }: { cluster?: string; cursor?: string },
): Promise<PolicyDiff> {
  const [start, startAfter] = placeIn(cursor);
  const fleet = fleetOf(env);
  const [version, clusters] = await Promise.all([
    fleet.policy.version(),
    only === undefined ? fleet.registry.idsFrom(start, STEPS_A_PAGE + 1) : fleet.registry.get(only).then(() => [only]),
  ]);
  const page: PolicyDiff = { version, effects: [], unknownClusters: [] };
  let steps = 0;
  for (const cluster of clusters) {
    let after: string | undefined = cluster === start ? startAfter : "";
    while (after !== undefined) {
      if (steps++ === STEPS_A_PAGE || page.effects.length >= EFFECTS_A_PAGE) {
        return { ...page, cursor: `${cluster}:${after}` };
      }
      const step: PreviewStep | undefined = await clusterOf(env, cluster).policyPreview.step(text, after);
      if (!step) page.unknownClusters.push(cluster);
      page.effects = page.effects.concat(step?.effects ?? []);
      after = step?.after;
    }
  }
  return page;
}
