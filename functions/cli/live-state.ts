import { InputError } from "../../shared/errors.ts";
import { kindOfType } from "../../shared/kubernetes/types.ts";
import { entryOf } from "../../shared/snapshot/entry.ts";
import { completenessOfFiles, MemorySnapshot } from "../../shared/snapshot/memory-snapshot.ts";
import type { Snapshot } from "../../shared/snapshot/snapshot.ts";
import type { KubeClient } from "../forwarder/kube/client.ts";
import { loadObjects } from "./input.ts";
import { warn } from "./terminal.ts";

export const CLUSTER_OPTIONS = {
  context: { type: "string", value: "NAME", help: "The cluster, as a context of the kubeconfig" },
  kubeconfig: { type: "string", value: "FILE", help: "The kubeconfig, in place of $KUBECONFIG or ~/.kube/config" },
} as const;

export const LIVE_OPTIONS = {
  live: { type: "string", value: "FILE", help: "The objects now in the cluster, as `kubectl get -o yaml` prints them" },
  ...CLUSTER_OPTIONS,
} as const;

export type LiveChoice = { [Option in keyof typeof LIVE_OPTIONS]?: string };

/** A client, if the options name a cluster. Otherwise no kubeconfig is read and the client's code is not loaded. */
export async function chosenCluster({ live, context, kubeconfig }: LiveChoice): Promise<KubeClient | undefined> {
  if (context === undefined && kubeconfig === undefined) return undefined;
  if (live !== undefined) throw new InputError("give either --live or a cluster (--context, --kubeconfig), not both");
  // An unset shell variable must not come to mean whichever cluster is current.
  if (context === "" || kubeconfig === "")
    throw new InputError(`--${context === "" ? "context" : "kubeconfig"} is empty`);
  const { connect } = await import("../forwarder/kube/connect.ts");
  return connect({ context, kubeconfig });
}

/**
 * What is running, or undefined if the options do not ask. From a cluster it holds the watched kinds, in the given
 * namespaces or in all; a kind that may not be listed is incomplete. A file counts as the whole of those namespaces.
 */
export async function liveSnapshot(choice: LiveChoice, namespaces?: string[]): Promise<Snapshot | undefined> {
  const kube = await chosenCluster(choice);
  if (kube) {
    const { readCluster } = await import("../forwarder/read-cluster.ts");
    const { objects, isComplete, unavailable } = await readCluster(kube, namespaces);
    if (unavailable.size > 0)
      warn(
        `rules that need these kinds are not evaluated: ${[...unavailable.keys()].map(kindOfType).sort().join(", ")}`,
      );
    return new MemorySnapshot(
      objects.map((object) => entryOf(object)),
      isComplete,
    );
  }
  if (choice.live === undefined) return undefined;
  const entries = (await loadObjects([choice.live])).map((object) => entryOf(object));
  return new MemorySnapshot(entries, completenessOfFiles(entries, namespaces));
}
