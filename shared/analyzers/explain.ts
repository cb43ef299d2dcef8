import type { Example, RuleInfo } from "../engine/rule.ts";
import type { KubeObject } from "../kubernetes/object.ts";
import { kindOfType } from "../kubernetes/types.ts";
import { toYaml } from "../manifests/write.ts";
import { TOPICS } from "./catalogue.ts";

/** What a rule needs beyond the manifests: nothing, a cluster's status, or the state before a change. */
export type Needs = "manifests" | "cluster" | "change";

const RUNS_ON: Record<Needs, string> = {
  manifests: "files and clusters",
  cluster: "clusters only",
  change: "changes, in a cluster or in files laid over one",
};

export interface RuleDescription {
  id: string;
  severity: string;
  default: boolean;
  needs: Needs;
  /** Absent for a rule that judges every kind. */
  kinds?: string[];
  summary: string;
  why: string;
  remedy: string;
  fixes?: string;
}

export function describeRule(rule: RuleInfo): RuleDescription {
  const { id, severity, subjects, summary, why, remedy, fixes } = rule;
  const needs = rule.live ? "cluster" : "compare" in rule ? "change" : "manifests";
  const kinds = subjects === "any" ? undefined : [...new Set(subjects.map(kindOfType))];
  return { id, severity, default: !rule.optIn, needs, kinds, summary, why, remedy, fixes };
}

/** The words that set a rule apart in a listing. */
export function traitsOf(rule: RuleInfo): string[] {
  const { needs } = describeRule(rule);
  const traits = [
    rule.optIn && "opt-in",
    needs === "cluster" && "live",
    needs === "change" && "change",
    rule.fixes && "fix",
  ];
  return traits.filter((trait) => typeof trait === "string");
}

/** Keeps `<name>` and `*` in a rule's sentences from being read as markup. */
function prose(text: string): string {
  return text.replace(/`[^`]*`|[<*|]/g, (found) => (found.length > 1 ? found : `\\${found}`));
}

function yamlOf(objects: readonly KubeObject[]): string {
  return objects.map((object) => toYaml(object)).join("---\n");
}

function exampleBlock({ title, before, objects }: Example): string {
  const yaml = before ? `# Before\n${yamlOf(before)}---\n# After\n${yamlOf(objects)}` : yamlOf(objects);
  return `\`\`\`yaml\n# Fires: ${title}\n${yaml}\`\`\``;
}

/** One rule's page, in Markdown that reads well as plain text too. */
export function explainRule(rule: RuleInfo, markup: (text: string) => string = String): string {
  const { needs, kinds } = describeRule(rule);
  const { bad, good } = rule.examples?.() ?? { bad: [], good: [] };
  const facts = {
    Severity: `${rule.severity}${rule.optIn ? "; runs only when `--only` or a policy names it" : ""}`,
    Judges: kinds?.join(", ") ?? "every kind",
    "Runs on": rule.predicts ? "clusters, and files laid over one" : RUNS_ON[needs],
    Remedy: rule.remedy,
    Fix: rule.fixes,
    Fires: bad.map(({ title }) => title).join("; "),
    Passes: good.map(({ title }) => title).join("; "),
  };
  const list = Object.entries(facts).flatMap(([name, fact]) => (fact ? `- ${name}: ${markup(fact)}` : []));
  return [markup(`${rule.summary} ${rule.why}`), list.join("\n"), ...bad.slice(0, 1).map(exampleBlock)].join("\n\n");
}

const INTRODUCTION = `# Rules

<!-- Printed from the rules themselves. \`npx vitest run test/analyzers/explain.test.ts -u\` writes it again. -->

\`fencepost rules\` prints this list, and \`fencepost rules RULE\` one entry. Every example named here runs as a test.

| Severity | Meaning |
| --- | --- |
| critical | Traffic or API writes fail, now or as soon as this is applied |
| high | Something is broken, or the next rollout, drain or scale-up will break |
| medium | A real risk, which may be deliberate |
| low | Hygiene |

An *opt-in* rule runs only when \`--only\` or a policy names it. A *live* rule needs a cluster's status, or
the whole [fleet](fleet.md). A *change* rule compares an object with its earlier state. A rule marked *fix* has a repair that [\`fencepost fix\`](check.md#fix) writes.`;

/** The text of `docs/rules.md`. */
export function rulesManual(): string {
  const topics = TOPICS.flatMap(({ title, rules }) => {
    const rows = rules.map(
      (rule) =>
        `| [\`${rule.id}\`](#${rule.id}) | ${[rule.severity, ...traitsOf(rule)].join(", ")} | ${prose(rule.summary)} |`,
    );
    return [
      `## ${title}`,
      ["| Rule | Severity | Finds |", "| --- | --- | --- |", ...rows].join("\n"),
      ...rules.map((rule) => `### ${rule.id}\n\n${explainRule(rule, prose)}`),
    ];
  });
  return `${[INTRODUCTION, ...topics].join("\n\n")}\n`;
}
