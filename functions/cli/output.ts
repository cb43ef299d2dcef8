import type { KubeObject } from "../../shared/kubernetes/object.ts";
import { listOf, toYaml } from "../../shared/manifests/write.ts";
import { oneOf } from "./command.ts";
import { safeText } from "./terminal.ts";

/** The `-o` of a command that prints objects. */
export const OBJECT_OUTPUT = {
  type: "string",
  short: "o",
  value: "FORMAT",
  default: "yaml",
  help: "yaml or json",
} as const;

export function objectFormat(value: string): "yaml" | "json" {
  return oneOf("output", value, ["yaml", "json"]);
}

/** Indented for a person at a terminal, and compact for a program. */
export function formatJson(value: unknown): string {
  if (!process.stdout.isTTY) return `${JSON.stringify(value)}\n`;
  // JSON leaves some control characters as they are, and `safeText` spells them as JSON would.
  return `${JSON.stringify(value, undefined, 2).replace(/[^\n]+/g, safeText)}\n`;
}

export function printJson(value: unknown): void {
  process.stdout.write(formatJson(value));
}

/** As YAML documents, or as one JSON `List`. */
export function printObjects(objects: readonly KubeObject[], format: "yaml" | "json"): void {
  if (format === "json") printJson(listOf(objects));
  else process.stdout.write(objects.map((object) => toYaml(object)).join("---\n"));
}
