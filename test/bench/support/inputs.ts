import { execFileSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** The rules whose faults the synthetic fleet has planted, and that the peer implements. */
export const SEVEN_RULES = [
  "rollout-zero-availability",
  "hpa-target-missing",
  "hpa-missing-requests",
  "pdb-blocks-eviction",
  "service-selects-nothing",
  "image-tag-floating",
  "readiness-probe-missing",
];

export const PEER_POLICY = join(import.meta.dirname, "../peer/peer.rego");

const SCRATCH = mkdtempSync(join(tmpdir(), "fencepost-bench-"));
process.once("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

/** A new folder that is removed when the process ends. */
export const scratchFolder = () => mkdtempSync(join(SCRATCH, "part-"));

export const faultKey = ({ rule, kind, namespace, name }) => `${rule} ${kind} ${namespace} ${name}`;

export const faultKeysOf = (findings) =>
  findings.filter(({ rule }) => SEVEN_RULES.includes(rule)).map(({ rule, object }) => faultKey({ rule, ...object }));

/** A synthetic cluster in a file. `verify` throws unless it is given just the planted faults, so no wrong answer is timed. */
export function fleet(objects, { format = "json", seed = process.env.SEED ?? "1", namespaces } = {}) {
  const folder = scratchFolder();
  const [file, truthFile] = [join(folder, `fleet.${format}`), join(folder, "truth.json")];
  const options = Object.entries({ objects, format, seed, namespaces, truth: truthFile });
  const args = options.flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${value}`]));
  const output = openSync(file, "w");
  execFileSync(process.execPath, [join(import.meta.dirname, "fleet.mjs"), ...args], { stdio: ["ignore", output, 2] });
  closeSync(output);
  const truth = new Set(JSON.parse(readFileSync(truthFile, "utf8")).map(faultKey));
  return {
    file,
    objects: () => JSON.parse(readFileSync(file, "utf8")).items,
    verify(who, keys) {
      const wrong = [...truth.symmetricDifference(new Set(keys))];
      if (wrong.length > 0) throw new Error(`${who} is wrong about ${wrong.length} faults, such as ${wrong[0]}`);
    },
  };
}
