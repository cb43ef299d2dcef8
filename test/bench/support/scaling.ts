const SIZES = [100, 1000, 10_000];
const OBJECTS_PER_SAMPLE = 20_000;
const SAMPLES = 5;

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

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

/** Prints how each case's CPU time grows. A case takes a size, and gives the function to time. */
export function reportScaling(cases) {
  for (const [name, prepare] of Object.entries(cases)) {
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
}
