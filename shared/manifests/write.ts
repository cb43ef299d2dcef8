import { DUMP_SCHEMA, defineScalarTag, dump, NOT_RESOLVED, type Schema } from "js-yaml";
import type { KubeObject } from "../kubernetes/object.ts";
import { plainValue } from "./yaml-scalars.ts";

interface List {
  apiVersion: "v1";
  kind: "List";
  items: KubeObject[];
}

export function listOf(items: readonly KubeObject[]): List {
  return { apiVersion: "v1", kind: "List", items: [...items] };
}

let schema: Schema | undefined;

/** Block YAML that kubectl reads back as the same value. */
export function toYaml(value: unknown, { indent = 2, flowLevel = -1 } = {}): string {
  // js-yaml quotes the text that YAML 1.1 or 1.2 would misread. This adds the numbers that only Go reads, such as 0X1F.
  schema ??= DUMP_SCHEMA.withTags(
    defineScalarTag("!kubectl", {
      implicit: true,
      resolve: (text) => (typeof plainValue(text) === "number" ? text : NOT_RESOLVED),
      identify: () => false,
    }),
  );
  return dump(value, {
    schema,
    indent,
    flowLevel,
    lineWidth: -1,
    noRefs: true,
    skipInvalid: true,
    quoteStyle: "double",
  });
}
