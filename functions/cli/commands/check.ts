import { atLeast, SEVERITIES } from "../../../shared/engine/finding.ts";
import { describeProblem } from "../../../shared/manifests/read.ts";
import { check, releaseIn, rulesetOf } from "../../../shared/operations/check.ts";
import { defineCommand, oneOf } from "../command.ts";
import { readPaths } from "../input.ts";
import { printJson } from "../output.ts";
import { warn } from "../terminal.ts";

export const command = defineCommand({
  usage: ["check PATH… [OPTIONS]"],
  description: "Finds what would break a rollout, a drain or a scale-up, in files, folders or standard input (-).",
  options: {
    only: { type: "string", value: "RULE,…", help: "Run only these rules" },
    partial: { type: "boolean", help: "The files are only part of their namespaces" },
    namespace: { type: "string", short: "n", value: "NAME", help: "The namespace of objects that name none" },
    "kubernetes-version": { type: "string", value: "1.N", help: "The release that the manifests are for" },
    "fail-on": { type: "string", value: "SEVERITY", default: "high", help: "Exit 1 on a finding this severe" },
    output: { type: "string", short: "o", value: "FORMAT", default: "json", help: "json" },
  },
  async run(values, paths) {
    const threshold = oneOf("fail-on", values["fail-on"], SEVERITIES);
    oneOf("output", values.output, ["json"]);
    const { manifests, problems } = await readPaths(paths);
    for (const problem of problems) warn(describeProblem(problem));
    const version = values["kubernetes-version"];
    const report = check(manifests, {
      now: Date.now(),
      ruleset: rulesetOf(values.only),
      partial: values.partial,
      namespace: values.namespace,
      release: version === undefined ? undefined : releaseIn(version),
    });
    printJson(report);
    if (problems.length > 0) return 2;
    return report.findings.some(({ severity }) => atLeast(severity, threshold)) ? 1 : 0;
  },
});
