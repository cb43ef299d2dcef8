import { isMap, ownValue } from "../../../shared/kubernetes/object.ts";
import type { FieldSet } from "./field-ownership.ts";

/** Finds the step that names a list item, given the steps of its list. Undefined if the list is owned as a whole. */
function stepFinder(fields: FieldSet): ((item: unknown) => string) | undefined {
  const steps = Object.keys(fields).filter((step) => /^[kv]:/.test(step));
  const [first] = steps;
  if (first === undefined) return undefined;
  const keyNames = first.startsWith("k:") ? Object.keys(JSON.parse(first.slice(2))) : undefined;
  // A manifest may leave out the one built-in key that has a default.
  const identify = (item: unknown): string =>
    JSON.stringify(
      keyNames && isMap(item) ? keyNames.map((name) => item[name] ?? (name === "protocol" ? "TCP" : null)) : item,
    );
  const known = new Map(steps.map((step) => [identify(JSON.parse(step.slice(2))), step]));
  return (item) => known.get(identify(item)) ?? `unowned ${identify(item)}`;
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
    const stepOf = stepFinder({ ...ours, ...theirs });
    if (!stepOf) return desired ?? live;
    const items = new Map(live.map((item) => [stepOf(item), item]));
    const wanted = (Array.isArray(desired) ? desired : []).map((item) => {
      const step = stepOf(item);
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
