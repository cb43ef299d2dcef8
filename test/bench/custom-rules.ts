// node test/bench/custom-rules.ts: the CPU time of custom rules for each Deployment, without reading or reporting.
import { aContainer, aDeployment, aTemplate } from "../../shared/analyzers/example-objects.ts";
import { Evaluator } from "../../shared/engine/evaluator.ts";
import { NEWEST_RELEASE } from "../../shared/kubernetes/release.ts";
import { rulesetFor } from "../../shared/policy/policy.ts";
import { entryOf } from "../../shared/snapshot/entry.ts";
import { MemorySnapshot } from "../../shared/snapshot/memory-snapshot.ts";
import { admissionPolicy, policyOf } from "../support/admission.ts";

const everyContainer = (condition) => `object.spec.template.spec.containers.all(c, ${condition})`;
const EXPRESSIONS = {
  integers: "object.spec.replicas % 2 == 1 || object.spec.replicas <= 8",
  fields: everyContainer(
    "has(c.resources.limits) && 'memory' in c.resources.limits && c.image.startsWith('example.com/')",
  ),
  quantity: everyContainer("quantity(c.?resources.?limits.?memory.orValue('0')).isLessThan(quantity('2Gi'))"),
  regex: everyContainer("c.image.matches('^[a-z.]+/[a-z-]+:[0-9.]+$')"),
  "missing-key": "object.spec.template.spec.hostNetwork == false",
};

function deployment(index) {
  const container = aContainer({ resources: { limits: { memory: `${128 + (index % 1000)}Mi` } } });
  const spec = { replicas: index % 10, template: aTemplate({ containers: [container, container] }) };
  return aDeployment(spec, { name: `app-${index}`, namespace: `team-${index % 100}` });
}

const rows = {};
for (const count of [5000, 5000, 50_000]) {
  const entries = Array.from({ length: count }, (_, index) => entryOf(deployment(index)));
  const snapshot = new MemorySnapshot(entries, () => true);
  for (const [name, expression] of Object.entries(EXPRESSIONS)) {
    for (const origin of ["files", "cluster"]) {
      const ruleset = rulesetFor(policyOf(admissionPolicy(name, expression)), { only: [name] });
      const evaluator = new Evaluator(snapshot, ruleset, { origin, release: NEWEST_RELEASE, now: 0 });
      const start = process.cpuUsage();
      for (const entry of entries) evaluator.evaluate(entry);
      const { user, system } = process.cpuUsage(start);
      rows[name] = { ...rows[name], [`${origin}, ${count}: µs`]: Number(((user + system) / count).toFixed(1)) };
    }
  }
}
console.table(rows);
