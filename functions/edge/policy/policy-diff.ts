import type { PolicyDiff } from "../../../shared/protocol/api/policy.ts";
import { clusterOf } from "../cluster/client.ts";
import type { PreviewStep } from "../cluster/policy-preview.ts";
import type { Env } from "../env.ts";
import { fleetOf } from "../fleet/client.ts";
import { foreignCursor } from "../problem.ts";

const STEPS_A_PAGE = 40;
/** A page ends with the step that takes it past this many. */
const EFFECTS_A_PAGE = 1000;

/** A cluster, and the last key done in it. With no cluster, a cursor among the fleet rules' findings. */
type Place = [cluster: string, after: string];

function placeIn(cursor = ":"): Place {
  const [, cluster, after = ""] = /^([\w.-]*):(.*)$/s.exec(cursor) ?? [];
  if (cluster === undefined) throw foreignCursor();
  return [cluster, after];
}

/** One page of what `text` would change: under the fleet rules, and then in each cluster, a step at a time. */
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
  if (start === "") {
    const { effects, cursor: next } = await fleet.fleetRulePreview.step(text, only, startAfter || undefined);
    page.effects = effects;
    if (next) return { ...page, cursor: `:${next}` };
  }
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
