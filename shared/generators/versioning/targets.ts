import { referencesOf } from "../../kubernetes/references.ts";
import { groupOf, groupOfType, HPA, keyOf, kindOfType } from "../../kubernetes/types.ts";
import type { Entry, Subject } from "../../snapshot/entry.ts";
import type { Autoscaler } from "../autoscaler/autoscaler.ts";
import { DATA_TYPES } from "./content.ts";

interface FoundReference<Target> {
  /** The JSON pointer of the field that holds the name. */
  path: string;
  target: Target;
  /** A storage driver's Secret keeps a version alive, but the reference to it is never rewritten. */
  rewritable: boolean;
}

const kindKey = (kind: string, namespace: string, name: string): string => keyOf(kind.toLowerCase(), namespace, name);

/** A set of objects, which can tell where another object refers to one of them. */
export class Targets<Target extends Entry> {
  readonly #byKind = new Map<string, Target[]>();

  add(target: Target): void {
    const key = kindKey(kindOfType(target.type), target.namespace, target.name);
    this.#byKind.set(key, [...(this.#byKind.get(key) ?? []), target]);
  }

  #named(kind: unknown, namespace: string, name: unknown): readonly Target[] {
    if (typeof kind !== "string" || typeof name !== "string") return [];
    return this.#byKind.get(kindKey(kind, namespace, name)) ?? [];
  }

  referencesIn({ type, namespace, object }: Subject): FoundReference<Target>[] {
    if (this.#byKind.size === 0) return [];
    if (type === HPA) {
      const { apiVersion, kind, name } = (object as Autoscaler).spec?.scaleTargetRef ?? {};
      const named = this.#named(kind, namespace, name);
      // The group only decides between two kinds of one name, such as Kubernetes' and Kruise's StatefulSet.
      const target = named.find((entry) => groupOfType(entry.type) === groupOf(String(apiVersion))) ?? named[0];
      return target ? [{ path: "/spec/scaleTargetRef/name", target, rewritable: true }] : [];
    }
    const found: FoundReference<Target>[] = [];
    for (const { type: wanted, name, path, use } of referencesOf(type, object)) {
      if (!DATA_TYPES.includes(wanted)) continue;
      const target = this.#named(wanted, namespace, name).find((entry) => entry.type === wanted);
      if (target) found.push({ path, target, rewritable: use !== "driver" });
    }
    return found;
  }
}
