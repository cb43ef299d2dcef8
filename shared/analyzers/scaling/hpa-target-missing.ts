import { defineRule, onAbsence } from "../../engine/rule.ts";
import { groupOfType, kindOfType, splitKey } from "../../kubernetes/types.ts";
import { SCALERS, type Scaler, scaleTarget, scaleTargetKeys } from "../../snapshot/relations/scaling.ts";
import { aDeployment, anHpa, anObject, aWorkload } from "../example-objects.ts";
import { aScaledObject } from "./example-objects.ts";

export const hpaTargetMissing = defineRule<Scaler>({
  id: "hpa-target-missing",
  severity: "high",
  subjects: SCALERS,
  follows: [scaleTarget],
  summary: "A scaler's target does not exist.",
  why: "The scaler does nothing, and the workload that it was meant for stays at a fixed size under load.",
  remedy: "Correct the API group, kind and name in scaleTargetRef, or delete the scaler.",
  examples: () => ({
    bad: [
      { title: "the Deployment has another name", objects: [anHpa(), aDeployment({}, { name: "cart-v2" })] },
      { title: "the workload is of another kind", objects: [aScaledObject(), aWorkload("apps/v1", "StatefulSet")] },
    ],
    good: [
      { title: "KEDA's target is a Deployment by default", objects: [aScaledObject(), aDeployment()] },
      {
        title: "a custom resource with no pod template",
        objects: [
          anHpa({ scaleTargetRef: { apiVersion: "example.com/v1", kind: "Pool", name: "cart" } }),
          anObject("example.com/v1", "Pool", {}),
        ],
      },
    ],
  }),
  check(scaler, view) {
    const [key] = scaleTargetKeys(scaler);
    if (key === undefined || view.follow(scaleTarget, scaler).length > 0) return undefined;
    const { type, namespace, name } = splitKey(key);
    const [kind, group] = [kindOfType(type), groupOfType(type)];
    const inGroup = group === "apps" ? "" : ` in ${group ? `API group ${group}` : "the core API group"}`;
    return onAbsence(view, [type], namespace, {
      path: "/spec/scaleTargetRef/name",
      message: `Namespace ${namespace} has no ${kind} ${name}${inGroup}, so this scaler scales nothing.`,
      details: { target: { group, kind, name } },
    });
  },
});
