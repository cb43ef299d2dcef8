// CPU time of the pure `generate` operation by the number of owners in one namespace: node test/bench/generate.ts
import { aDeployment, anObject } from "../../shared/analyzers/example-objects.ts";
import { generate } from "../../shared/operations/generate.ts";
import { AUTOSCALER, aRollout, aStackSet, INGRESS, Rehearsal } from "../support/stacksets.ts";
import { reportScaling, times } from "./support/scaling.ts";

const options = { now: Date.parse("2026-01-01T00:00:00Z"), clusterDomains: ["example.org"] };

/** A StackSet in the middle of a switch, with its two Stacks and all their children: 12 objects. */
function family() {
  const rehearsal = new Rehearsal(aStackSet({ ingress: INGRESS, template: { autoscaler: AUTOSCALER } }));
  rehearsal.settle();
  rehearsal.release("v2", { v1: 75, v2: 25 }).settle();
  return JSON.stringify(rehearsal.objects);
}

/** A Rollout that has come to rest, its open record, its Deployment and three pods. All releases have one ID. */
function release(name) {
  const metadata = { name, namespace: "shop" };
  const labels = { app: name, "rollouts.kruise.io/rollout-id": "r1", "rollouts.kruise.io/rollout-batch-id": "1" };
  return [
    aRollout("Healthy", "r1", metadata),
    ...generate([aRollout("Progressing", "r1", metadata)], options).items,
    aDeployment({}, metadata),
    ...times(3, (i) => anObject("v1", "Pod", {}, { ...metadata, name: `${name}-${i}`, labels })),
  ];
}

const generating = (objects) => () => generate(objects, options);

reportScaling({
  StackSets(size) {
    const text = family();
    return generating(times(size, (i) => JSON.parse(text.replaceAll("cart", `app${i}`))).flat());
  },
  "Kruise Rollouts": (size) => generating(times(size, (i) => release(`app${i}`)).flat()),
});
