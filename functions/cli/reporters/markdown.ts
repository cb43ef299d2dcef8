import { describeRef } from "../../../shared/kubernetes/object.ts";
import { describeLocation, describeProblem } from "../../../shared/manifests/read.ts";
import { safeText } from "../terminal.ts";
import { caveats, gravestFirst, headline, newFindings, type Reporter } from "./run.ts";

/** Text that stays text in a comment: no markup and no new cell, and, by a word joiner, no mention or bare link. */
function plain(text: string): string {
  return safeText(text)
    .replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`)
    .replace(/[\\`*_~[\]|$]/g, "\\$&")
    .replace(/@|:(?=\/\/)|\bwww(?=\.)/gi, "$&&#8288;");
}

function row(cells: readonly string[]): string {
  return `| ${cells.join(" | ")} |`;
}

export const report: Reporter = (run) => {
  const findings = gravestFirst(newFindings(run));
  const columns = ["Severity", "Rule", "Object", "Where", "Finding", "Remedy"];
  const rows = findings.map(({ severity, rule, object, location, message, remedy }) =>
    row([severity, rule, describeRef(object), location ? describeLocation(location) : "", message, remedy].map(plain)),
  );
  const sections = [
    `### Fencepost\n\n${headline(run)}`,
    run.problems.map((problem) => `- **Error:** ${plain(describeProblem(problem))}`).join("\n"),
    rows.length > 0 ? [row(columns), row(columns.map(() => "---")), ...rows].join("\n") : "",
    caveats(run)
      .map((sentence) => `- ${plain(sentence)}`)
      .join("\n"),
  ];
  return `${sections.filter(Boolean).join("\n\n")}\n`;
};
