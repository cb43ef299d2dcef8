import type { ObjectMeta } from "../object.ts";
import { annotationKey, dnsLabel, labelKey, labelValue } from "./formats.ts";
import {
  type Constraint,
  choice,
  dictionary,
  each,
  type Fields,
  fault,
  flag,
  gather,
  list,
  orEmpty,
  type Schema,
  struct,
  text,
  texts,
} from "./schema.ts";

export const labels = dictionary(labelKey, labelValue);

const MAX_ANNOTATION_BYTES = 256 * 1024;

const annotationsFit: Constraint<ObjectMeta> = ({ annotations }) => {
  // A character takes at least one byte, so this never counts too many.
  let size = 0;
  for (const key in annotations) size += key.length + (annotations[key]?.length ?? 0);
  return size > MAX_ANNOTATION_BYTES ? fault("/annotations", "must not exceed 256 KiB in all") : undefined;
};

const TEMPLATE_FIELDS: Fields = {
  labels,
  annotations: dictionary(annotationKey, text),
  ...each("name namespace", text),
};

export const templateMetadata = struct(TEMPLATE_FIELDS, annotationsFit);

/** The metadata of an object whose kind takes these names. */
export function metadata(name: Schema, namespaced: boolean, nameOptional: boolean): Schema {
  const named: Constraint<ObjectMeta> = (meta, release) => {
    if (!meta.name) return meta.generateName || nameOptional ? undefined : fault("/name", "is required");
    const faults = name(meta.name, release);
    return faults && gather(undefined, "name", faults);
  };
  const owner = struct({
    ...each("apiVersion! kind! name! uid!", text),
    ...each("controller blockOwnerDeletion", flag),
  });
  const fields = {
    ...TEMPLATE_FIELDS,
    namespace: namespaced ? orEmpty(dnsLabel) : text,
    generateName: text,
    finalizers: texts,
    ownerReferences: list(owner),
  };
  return struct(fields, named, annotationsFit);
}

interface Expression {
  operator: string;
  values?: string[];
}

const valuesSuitOperator: Constraint<Expression> = ({ operator, values }) => {
  const given = values?.length ?? 0;
  if (operator === "Gt" || operator === "Lt") return given === 1 ? undefined : fault("/values", "must hold one value");
  if (operator.endsWith("In")) return given > 0 ? undefined : fault("/values", `is required with ${operator}`);
  return given === 0 ? undefined : fault("/values", `must be empty with ${operator}`);
};

export function expressions(values: Schema, ...moreOperators: string[]): Schema {
  const operator = choice("In", "NotIn", "Exists", "DoesNotExist", ...moreOperators);
  return list(struct({ "key!": labelKey, "operator!": operator, values: list(values) }, valuesSuitOperator));
}

export const SELECTOR_FIELDS: Fields = { matchLabels: labels, matchExpressions: expressions(labelValue) };
export const labelSelector = struct(SELECTOR_FIELDS);
