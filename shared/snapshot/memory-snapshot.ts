import { isClusterScoped, NAMESPACE } from "../kubernetes/types.ts";
import { byKey, type Subject } from "./entry.ts";
import { branchOf, type Index, NOTHING, type Snapshot, TERM_SEPARATOR, termsOf } from "./snapshot.ts";

export type Completeness = (type: string, namespace: string) => boolean;

/** Files are the whole of each namespace that they put something in, but never of `kube-system` or the cluster scope. */
export function completenessOfFiles(entries: readonly Subject[]): Completeness {
  const namespaces = new Set<string>();
  for (const entry of entries) namespaces.add(entry.type === NAMESPACE ? entry.name : entry.namespace);
  namespaces.delete("kube-system");
  namespaces.delete("");
  return (type, namespace) => namespaces.has(namespace) && !isClusterScoped(type);
}

/** An export is complete as files are, and also for each kind that it holds at cluster scope or in `kube-system`. */
export function completenessOfExport(exported: readonly Subject[], files: readonly Subject[] = []): Completeness {
  const asFiles = completenessOfFiles(exported.concat(files));
  const held = new Set(exported.map(({ type, namespace }) => `${type}/${namespace}`));
  return (type, namespace) => asFiles(type, namespace) || held.has(`${type}/${namespace}`);
}

function append<Item>(groups: Map<string, Item[]>, name: string, item: Item): void {
  const group = groups.get(name);
  if (!group) groups.set(name, [item]);
  else if (group.at(-1) !== item) group.push(item);
}

/** The backing for files. Each index is built when first used. Of two objects with one key, the later counts. */
export class MemorySnapshot implements Snapshot {
  readonly isComplete: Completeness;
  readonly #byKey = new Map<string, Subject>();
  readonly #byType = new Map<string, Subject[]>();
  readonly #byNamespace = new Map<string, Map<string, Subject[]>>();
  readonly #postings = new Map<Index, Map<string, Subject[]>>();
  readonly #termsByHead = new Map<Index, Map<string, string[]>>();
  readonly #branches = new Map<string[], string[]>();
  readonly #sorted = new Set<Subject[]>();

  constructor(entries: readonly Subject[], isComplete: Completeness) {
    this.isComplete = isComplete;
    for (const entry of entries) this.#byKey.set(entry.key, entry);
    for (const entry of this.#byKey.values()) append(this.#byType, entry.type, entry);
  }

  /** Fewer than it was given, if some share a key. */
  get size(): number {
    return this.#byKey.size;
  }

  get(key: string): Subject | undefined {
    return this.#byKey.get(key);
  }

  holds(type: string): boolean {
    return this.#byType.has(type);
  }

  list(type: string, namespace?: string): readonly Subject[] {
    const all = this.#byType.get(type);
    if (!all || namespace === undefined) return this.#inOrder(all);
    let namespaces = this.#byNamespace.get(type);
    if (!namespaces) {
      namespaces = new Map();
      for (const entry of all) append(namespaces, entry.namespace, entry);
      this.#byNamespace.set(type, namespaces);
    }
    return this.#inOrder(namespaces.get(namespace));
  }

  lookup(index: Index, term: string, limit: number): readonly Subject[] | undefined {
    const found = this.#postingsOf(index).get(term);
    return found && found.length > limit ? undefined : this.#inOrder(found);
  }

  branches(index: Index, head: string, limit: number): readonly string[] {
    let heads = this.#termsByHead.get(index);
    if (!heads) {
      heads = Map.groupBy(this.#postingsOf(index).keys(), (term) => term.slice(0, term.indexOf(TERM_SEPARATOR)));
      this.#termsByHead.set(index, heads);
    }
    const terms = heads.get(head);
    if (!terms) return NOTHING;
    let branches = this.#branches.get(terms);
    if (!branches) {
      branches = [...new Set(terms.map((term) => branchOf(term, head.length + 1)))].sort();
      this.#branches.set(terms, branches);
    }
    return branches.length > limit ? branches.slice(0, limit) : branches;
  }

  #postingsOf(index: Index): Map<string, Subject[]> {
    let postings = this.#postings.get(index);
    if (postings) return postings;
    postings = new Map();
    for (const type of index.types === "any" ? this.#byType.keys() : index.types) {
      for (const entry of this.#byType.get(type) ?? NOTHING) {
        for (const term of termsOf(index, entry)) append(postings, term, entry);
      }
    }
    this.#postings.set(index, postings);
    return postings;
  }

  #inOrder(entries: Subject[] | undefined): readonly Subject[] {
    if (entries && entries.length > 1 && !this.#sorted.has(entries)) this.#sorted.add(entries.sort(byKey));
    return entries ?? NOTHING;
  }
}
