import { type Entry, includesType, type Subject, type Types } from "./entry.ts";

/** Files objects under terms. Clusters store the terms, so give an index a new id whenever they change. */
export interface Index {
  readonly id: string;
  readonly types: Types;
  terms(entry: Entry): readonly string[];
}

/** Joins the parts of a term that `Snapshot.branches` can take apart. */
export const TERM_SEPARATOR = "\t";

/** The part of a term that begins at `start`. */
export function branchOf(term: string, start: number): string {
  return term.slice(start, term.indexOf(TERM_SEPARATOR, start));
}

/**
 * A fixed view of the objects in a cluster or a set of files. Lists are sorted by key, so that every backing gives
 * the same answers, and are shared between callers.
 */
export interface Snapshot {
  get(key: string): Subject | undefined;
  /** False only if there is no object of this type. */
  holds(type: string): boolean;
  /** The objects of one type, in one namespace or in all. */
  list(type: string, namespace?: string): readonly Subject[];
  /** The objects filed under a term, or undefined if there are more than `limit`. */
  lookup(index: Index, term: string, limit: number): readonly Subject[] | undefined;
  /** The distinct second parts of the terms whose first part is `head`, sorted; at most `limit` of them. */
  branches(index: Index, head: string, limit: number): readonly string[];
  /** Whether an object of this type and namespace that is not here is known not to exist. */
  isComplete(type: string, namespace: string): boolean;
}

export const NOTHING: readonly never[] = Object.freeze([]);

/** An object too malformed to yield terms is filed under none. Its own rules report it. */
export function termsOf(index: Index, entry: Entry): readonly string[] {
  try {
    return includesType(index.types, entry.type) ? index.terms(entry) : NOTHING;
  } catch {
    return NOTHING;
  }
}
