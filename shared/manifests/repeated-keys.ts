import { EVENT_ID } from "js-yaml";
import { memberOf, type Outline, outlinesOf } from "./outline.ts";
import type { Manifest } from "./read.ts";
import { eventsIn } from "./yaml.ts";
import { isMergeKey, scalarValue } from "./yaml-values.ts";

type Path = (string | number)[];

function repeatedBelow(text: string, { event, parts }: Outline, path: Path): Path[] {
  if (event.type !== EVENT_ID.MAPPING) return parts.flatMap((item, i) => repeatedBelow(text, item, [...path, i]));
  const seen = new Set<string>();
  return parts.flatMap(({ event: key }, index) => {
    if (index % 2 === 1 || key.type !== EVENT_ID.SCALAR || isMergeKey(text, key)) return [];
    const name = String(scalarValue(text, key));
    if (seen.has(name)) return [[...path, name]];
    seen.add(name);
    return repeatedBelow(text, parts[index + 1] as Outline, [...path, name]);
  });
}

/** The fields that are written twice in one map. Reading keeps only the last of each, as kubectl does. */
export function repeatedKeysIn({ source, document, path }: Manifest): Path[] {
  const text = source.text.slice(document.start, document.end);
  let node = outlinesOf(text, eventsIn(text))[document.index ?? 0];
  for (const name of path) node &&= memberOf(text, node, name)?.value;
  return node ? repeatedBelow(text, node, []) : [];
}
