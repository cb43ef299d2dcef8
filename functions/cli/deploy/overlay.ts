import { isMap, ownValue } from "../../../shared/kubernetes/object.ts";
import type { FieldSet } from "./field-ownership.ts";

/** The step that names a list item. A manifest may leave out a key that has a default, such as a port's protocol. */
function stepOf(item: unknown, steps: readonly string[]): string | undefined {
  return steps.find((step) => {
    const key = JSON.parse(step.slice(2));
    if (step.startsWith("v:")) return key === item;
    return (
      isMap(item) &&
      Object.keys(key).every((name) => (item[name] ?? (name === "protocol" ? "TCP" : null)) === key[name])
    );
  });
}

/**
 * What applying `desired` makes of `live`, before defaults. The API server can work this out only once the fields
 * have been taken over, which a dry run must not do.
 */
export function overlay(
  desired: unknown,
  live: unknown,
  ours: FieldSet | undefined,
  theirs: FieldSet | undefined,
): unknown {
  if (desired == null && !ours) return live;
  if (desired == null && !theirs) return undefined;
  if (Array.isArray(live)) {
    const steps = Object.keys({ ...ours, ...theirs }).filter((step) => /^[kv]:/.test(step));
    if (steps.length === 0) return desired ?? live;
    const items = new Map(live.map((item, index) => [stepOf(item, steps) ?? `unowned ${index}`, item]));
    const wanted = (Array.isArray(desired) ? desired : []).map((item) => {
      const step = stepOf(item, steps) ?? "";
      const merged = overlay(item, items.get(step), ours?.[step], theirs?.[step]);
      items.delete(step);
      return merged;
    });
    return [...wanted, ...[...items].filter(([step]) => !ours?.[step]).map(([, item]) => item)];
  }
  const atomic = ours !== undefined && Object.keys(ours).length === 0 && !theirs;
  if (!isMap(live) || atomic || (desired != null && !isMap(desired))) return desired ?? live;
  const given = desired as Record<string, unknown> | undefined;
  return Object.fromEntries(
    Object.keys({ ...live, ...given })
      .map((key) => [key, overlay(ownValue(given, key), ownValue(live, key), ours?.[`f:${key}`], theirs?.[`f:${key}`])])
      .filter(([, value]) => value !== undefined),
  );
}
