import { expect, test, vi } from "vitest";
import { aBudget, aDeployment } from "../../../shared/analyzers/example-objects.ts";
import { LocalCluster } from "../../support/local-cluster.ts";

const BUDGETS = 4000;

test("a step that reads thousands of neighbours covers more objects, and reports each once", async () => {
  const budgets = Array.from({ length: BUDGETS }, (_, i) => aBudget({ maxUnavailable: 1 }, { name: `budget-${i}` }));
  const local = new LocalCluster();
  const step = vi.spyOn(local.cluster.evaluation, "step");
  await local.sync([aDeployment({ replicas: 3 }), ...budgets]);

  expect(step.mock.calls.length).toBeLessThan(6);
  expect(local.findings.filter(({ rule }) => rule === "pdb-overlap")).toHaveLength(BUDGETS);
  const opened = local.updates.filter(({ type }) => type === "Finding Opened").map(({ detail }) => detail.finding.id);
  expect(opened.sort()).toEqual(local.findings.map(({ id }) => id).sort());
});
