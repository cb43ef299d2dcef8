// CPU time of the pure `convert` and `plan` operations by input size: node test/bench/convert-and-plan.ts
import { convert } from "../../shared/operations/convert.ts";
import { plan } from "../../shared/operations/plan.ts";
import { randomAutoscaler } from "../support/autoscalers.ts";
import { aConfigMap, aWorkload, reading } from "../support/batches.ts";
import { seeded } from "../support/random.ts";

const SIZES = [100, 1000, 10_000];
const OBJECTS_PER_SAMPLE = 20_000;
const SAMPLES = 5;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function batch(size, mode) {
  const settings = { "max-version-history": "2", "use-source-capacity": "true" };
  return times(size / 2, (i) => [
    aWorkload("ReplicaSet", `web-${i}`, { replicas: 3, settings, container: reading(`flags-${i}`) }),
    aConfigMap(`flags-${i}`, { mode }, settings),
  ]).flat();
}

const CASES = {
  "convert v2 to v1 and back": (size) => {
    const autoscalers = times(size, (i) => randomAutoscaler(seeded(i), `web-${i}`));
    return () => convert(convert(autoscalers, "autoscaling/v1").items, "autoscaling/v2");
  },
  "plan over three live versions of each": (size) => {
    const live = ["a", "b", "c"].reduce((objects, mode) => objects.concat(plan(batch(size, mode), objects).items), []);
    const manifests = batch(size, "d");
    return () => plan(manifests, live);
  },
};

/** The least CPU time of a run, in milliseconds. Each sample does the same work at every size. */
function measure(run, size) {
  const runs = OBJECTS_PER_SAMPLE / size;
  const samples = times(SAMPLES, () => {
    const before = process.threadCpuUsage();
    for (let i = 0; i < runs; i++) run();
    const { user, system } = process.threadCpuUsage(before);
    return (user + system) / 1000 / runs;
  });
  return Math.min(...samples);
}

for (const [name, prepare] of Object.entries(CASES)) {
  const costs = SIZES.map((size) => measure(prepare(size), size));
  console.log(name);
  console.table(
    SIZES.map((objects, i) => ({
      objects,
      ms: Number(costs[i].toFixed(1)),
      "times the size before": i === 0 ? null : Number((costs[i] / costs[i - 1]).toFixed(1)),
    })),
  );
}
