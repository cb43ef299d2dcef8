import type { Fix } from "./finding.ts";

export function describeFix({ patch, create }: Fix): string {
  const steps = patch.map((step) =>
    step.op === "remove" ? `remove ${step.path}` : `set ${step.path} to ${JSON.stringify(step.value)}`,
  );
  if (create) steps.push(`create ${create.kind} ${create.metadata.name} with ${JSON.stringify(create.spec)}`);
  return steps.join("; ");
}
