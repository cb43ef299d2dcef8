import { faultKey, PEER_POLICY } from "./inputs.ts";
import { timed } from "./measure.ts";

/** One audit of a JSON fleet by OPA. */
export function opaAudit({ file, verify }) {
  const run = timed("opa", "eval", "-f", "raw", "-d", PEER_POLICY, "-i", file, "data.main.findings");
  verify("opa", JSON.parse(run.stdout).map(faultKey));
  return run;
}

/** One audit of a YAML fleet by conftest. */
export function conftestAudit({ file, verify }) {
  const run = timed("conftest", "test", "--combine", "-o", "json", "-p", PEER_POLICY, file);
  verify(
    "conftest",
    JSON.parse(run.stdout).flatMap(({ failures = [] }) => failures.map(({ msg }) => msg)),
  );
  return run;
}
