import { expect, test, vi } from "vitest";
import { aBudget, aDeployment } from "../../../shared/analyzers/example-objects.ts";
import { DEFAULT_POLICY_TEXT } from "../../../shared/policy/policy.ts";
import { LocalCluster } from "../../support/local-cluster.ts";

const BUDGETS = 4000;
const budgets = Array.from({ length: BUDGETS }, (_, i) => aBudget({ maxUnavailable: 1 }, { name: `budget-${i}` }));
const crowd = [aDeployment({ replicas: 3 }), ...budgets];

test("a step that reads thousands of neighbours covers more objects, and reports each once", async () => {
  const local = new LocalCluster();
  const step = vi.spyOn(local.cluster.evaluation, "step");
  await local.sync(crowd);

  expect(step.mock.calls.length).toBeLessThan(6);
  expect(local.findings.filter(({ rule }) => rule === "pdb-overlap")).toHaveLength(BUDGETS);
  const opened = local.updates.filter(({ type }) => type === "Finding Opened").map(({ detail }) => detail.finding.id);
  expect(opened.sort()).toEqual(local.findings.map(({ id }) => id).sort());
});

test("a policy preview among thousands of neighbours covers each object once", async () => {
  const local = await new LocalCluster().sync(crowd);
  const text = `${DEFAULT_POLICY_TEXT}rules: [{ids: [pdb-overlap], enabled: false, match: {names: ["*0"]}}]`;
  const names = [];
  for (let after = ""; after !== undefined; ) {
    const step = local.cluster.policyPreview.step(text, after);
    names.push(...step.effects.map(({ object }) => object.name));
    after = step.after;
  }
  expect(names.sort()).toEqual(
    budgets
      .map(({ metadata }) => metadata.name)
      .filter((name) => name.endsWith("0"))
      .sort(),
  );
});
