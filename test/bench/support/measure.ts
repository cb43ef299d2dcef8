import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export const quantile = (numbers, share) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length * share)];
export const median = (numbers) => quantile(numbers, 0.5);
export const rounded = (number) => Number(number.toPrecision(3));

/** The CPU time that a running process has used, in milliseconds. Linux only. */
export function cpuOf(pid) {
  const threads = readdirSync(`/proc/${pid}/task`);
  const nanoseconds = threads.map((id) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, "utf8"), 10),
  );
  return nanoseconds.reduce((sum, time) => sum + time) / 1e6;
}

export async function millisecondsFor(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs a command under GNU time. */
export function timed(program, ...args) {
  const options = { encoding: "utf8", maxBuffer: 1 << 29 };
  const { stdout, stderr, error } = spawnSync("time", ["-f", "%U %S %M", program, ...args], options);
  if (error) throw new Error(`GNU time is needed: ${error.message}`);
  if (!stdout) throw new Error(`${program} printed nothing: ${stderr}`);
  const [user, system, peakKiB] = stderr.trim().split("\n").at(-1).split(" ").map(Number);
  return { stdout, cpuSeconds: user + system, peakMiB: peakKiB / 1024 };
}

/** Runs the measures in turn, `runs` times over, so that a change in the machine's load falls on all alike. */
export async function inTurns(runs, ...measures) {
  const rounds = [];
  while (rounds.length < runs) {
    const round = [];
    for (const measure of measures) round.push(await measure());
    rounds.push(round);
  }
  return rounds;
}

/** One line for one piece of work. */
export function report(work, figures) {
  const parts = Object.entries(figures).map(([name, value]) => `${name} ${rounded(value)}`);
  console.log(`${work}: ${parts.join(", ")}`);
}

/** Runs the benchmarks that the command line names, or all. */
export async function runNamed(benchmarks, names = process.argv.slice(2)) {
  for (const name of names.length > 0 ? names : Object.keys(benchmarks)) {
    if (!Object.hasOwn(benchmarks, name))
      throw new Error(`"${name}" is not one of ${Object.keys(benchmarks).join(", ")}`);
    await benchmarks[name]();
  }
}
