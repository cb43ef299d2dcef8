import { itemsOf, type KubeObject, type ManagedFieldsEntry } from "./object.ts";
import { pointerSegment, valueAt } from "./pointer.ts";

/** The field managers that own a top-level field of the spec, or something within it. */
export function ownersOf({ metadata }: KubeObject, field: string): ManagedFieldsEntry[] {
  const pointer = `/f:spec/f:${pointerSegment(field)}`;
  return itemsOf(metadata.managedFields).filter(({ fieldsV1 }) => valueAt(fieldsV1, pointer) !== undefined);
}

/** The field managers that own the field at a JSON pointer, which passes through no list. */
export function managersAt({ metadata }: KubeObject, pointer: string): string[] {
  const inFieldSet = pointer.replaceAll("/", "/f:");
  const owners = itemsOf(metadata.managedFields).filter(({ fieldsV1 }) => valueAt(fieldsV1, inFieldSet) !== undefined);
  return owners.flatMap(({ manager }) => manager ?? []);
}

/** The manager that set `spec.replicas` through the scale subresource, as `kubectl scale` and every scaler do. */
export function scaledBy(workload: KubeObject): string | undefined {
  return ownersOf(workload, "replicas").find(({ subresource }) => subresource === "scale")?.manager;
}
