import { InputError } from "../../shared/errors.ts";
import { DEPLOYMENT } from "../../shared/kubernetes/types.ts";
import type { Manifest } from "../../shared/manifests/read.ts";
import { type CheckOptions, type CheckReport, check } from "../../shared/operations/check.ts";
import { entryOf } from "../../shared/snapshot/entry.ts";
import { completenessOfFiles } from "../../shared/snapshot/memory-snapshot.ts";
import { loadManifests } from "./input.ts";
import { chosenCluster, type LiveChoice, liveSnapshot } from "./live-state.ts";
import { warn } from "./terminal.ts";

/** Checks a cluster, or an export of one, by itself. `--namespace` narrows a cluster to one. */
export async function audit(choice: LiveChoice, options: CheckOptions): Promise<CheckReport> {
  const kube = await chosenCluster(choice);
  if (!kube) {
    const manifests = await loadManifests([choice.live ?? ""]);
    const entries = manifests.map(({ object }) => entryOf(object, options.namespace));
    return check(manifests, { ...options, listed: completenessOfFiles(entries) });
  }
  const { readCluster } = await import("../forwarder/read-cluster.ts");
  const { objects, isComplete, unavailable } = await readCluster(
    kube,
    options.namespace ? [options.namespace] : undefined,
  );
  if (unavailable.has(DEPLOYMENT))
    throw new InputError(`${unavailable.get(DEPLOYMENT)}; --namespace audits a single namespace`);
  if (unavailable.size > 0)
    warn(`these kinds could not be listed, and were not checked: ${[...unavailable.keys()].join(", ")}`);
  return check(
    objects.map((object) => ({ object })),
    { ...options, listed: isComplete },
  );
}

/** Routes and hosts cross namespaces, so it lists them all, unless the caller may list only those of the files. */
export async function checkOverLive(
  manifests: readonly Manifest[],
  choice: LiveChoice,
  options: CheckOptions,
): Promise<CheckReport> {
  const namespaces = new Set(
    manifests.map(({ object }) => entryOf(object, options.namespace).namespace).filter(Boolean),
  );
  let live = await liveSnapshot(choice, choice.live === undefined ? undefined : [...namespaces]);
  if (choice.live === undefined && !live?.isComplete(DEPLOYMENT, "")) {
    warn(`listing again, in ${[...namespaces].join(", ")} alone`);
    live = await liveSnapshot(choice, [...namespaces]);
  }
  return check(manifests, { ...options, live });
}
