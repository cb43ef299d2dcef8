import type * as z from "zod";
import { isMap } from "../kubernetes/object.ts";
import { pointerSegment, valueAt } from "../kubernetes/pointer.ts";
import { type Problem, refuseIfAny } from "../manifests/problems.ts";
import type { Manifest } from "../manifests/read.ts";

export type FieldPath = readonly PropertyKey[];

function describePath(path: FieldPath): string {
  return path.map((key, i) => (typeof key === "number" ? `[${key}]` : `${i > 0 ? "." : ""}${String(key)}`)).join("");
}

function pointerOf(path: FieldPath): string {
  return path.map((key) => `/${pointerSegment(String(key))}`).join("");
}

/** A null label is kept, and so refused: leaving it out would widen what an entry matches. */
function withoutNulls(value: unknown, keepsNulls = false): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item));
  if (!isMap(value) || keepsNulls) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([key, field]) => [key, withoutNulls(field, /labels$/i.test(key))]));
}

/** Gathers all that is wrong with a policy file, so that one run reports it all. */
export class Faults {
  readonly #problems: Problem[] = [];

  add(manifest: Manifest, path: FieldPath, cause: string): void {
    const { kind, metadata } = manifest.object;
    const field = path.length > 0 ? `${describePath(path)}: ` : "";
    const message = `${kind} "${metadata.name ?? metadata.generateName}": ${field}${cause}`;
    this.#problems.push({ message, location: manifest.locate(pointerOf(path)) });
  }

  /** Undefined if the object does not fit the schema. */
  parse<Schema extends z.ZodType>(manifest: Manifest, schema: Schema): z.output<Schema> | undefined {
    const { data, error } = schema.safeParse(withoutNulls(manifest.object));
    for (const issue of error?.issues ?? []) {
      if (issue.code === "unrecognized_keys") {
        for (const key of issue.keys) this.add(manifest, [...issue.path, key], "there is no such field");
      } else if (valueAt(manifest.object, pointerOf(issue.path)) == null) this.add(manifest, issue.path, "is missing");
      else this.add(manifest, issue.path, (issue.code === "invalid_key" ? issue.issues[0] : issue)?.message ?? "");
    }
    return data;
  }

  /** Throws an `InputError` with a line for each fault. */
  throwIfAny(): void {
    refuseIfAny(this.#problems);
  }
}
