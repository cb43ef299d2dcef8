import { ignoredRules } from "../engine/evaluator.ts";
import { labelsOf } from "../engine/standing.ts";
import { parseImage } from "../kubernetes/images.ts";
import type { Labels, ObjectRef } from "../kubernetes/object.ts";
import { containersOf } from "../kubernetes/pod-spec.ts";
import { podTemplateOf } from "../kubernetes/workloads.ts";
import type { Track, TrialState } from "../rollouts/track.ts";
import { refOf, type Subject } from "../snapshot/entry.ts";
import type { Graph } from "../snapshot/graph.ts";
import { workloadRef } from "../snapshot/relations/ownership.ts";
import { type Traits, traitsOf } from "./traits.ts";

/** What the policy, and a finding, need to know of an object. */
export interface Identity {
  object: ObjectRef;
  labels: Labels;
  /** The rules that its annotations excuse it from. */
  ignores: string[];
}

/** The images that a rollout brings, or once it has completed, all that the workload runs. */
interface Trial {
  state: TrialState;
  images: string[];
}

/** What the fleet rules know of one workload in one cluster. Scaling changes none of it. */
export interface Digest extends Identity {
  /** In the order of the template, each with its JSON pointer in this object. */
  containers: { name: string; image: string; path: string }[];
  traits: Traits;
  trial?: Trial;
}

/** The same in every mirror: `docker.io/library/redis` and `mirror.example/redis:latest` are one image. */
export function imageKey(image: string): string {
  const { repository, tag = "latest", digest } = parseImage(image);
  return repository.replace(/^library\//, "") + (digest ? `@${digest}` : `:${tag}`);
}

function trialOf({ trial: state, revision, from }: Track): Trial | undefined {
  // An image that was running before the rollout, such as a sidecar's, is not what stalls it.
  const known = state === "completed" ? [] : (from?.images ?? []).map(imageKey);
  const images = [...new Set(revision.images.map(imageKey))].filter((image) => !known.includes(image));
  return state && images.length > 0 ? { state, images } : undefined;
}

export function digestOf(subject: Subject, graph: Graph, track: Track): Digest {
  const holder = (graph.follow(workloadRef, subject)[0] as Subject | undefined) ?? subject;
  const placed = containersOf(podTemplateOf(holder.type, holder.object)?.spec);
  return {
    object: refOf(subject),
    labels: labelsOf(subject),
    ignores: ignoredRules(subject),
    containers: placed.map(({ container: { name = "", image = "" }, path }) => ({
      name,
      image,
      path: holder === subject ? `/spec/template/spec${path}` : "",
    })),
    traits: traitsOf(subject, graph, placed),
    trial: trialOf(track),
  };
}

/** The pointer of a field of a container, or of the reference through which the workload borrows its template. */
export function containerPath(container: Digest["containers"][number] | undefined, field: string): string {
  return container?.path ? container.path + field : "/spec/workloadRef";
}
