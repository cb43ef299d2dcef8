import type { KubeObject } from "../kubernetes/object.ts";
import type { Subject } from "../snapshot/entry.ts";
import type { RuleInfo, Verdict, View } from "./rule.ts";

export interface Past<Notes> {
  notes?: Notes;
  /** The subject as it was, if it has just changed itself. */
  object?: KubeObject;
}

/**
 * Judges a change. The rule notes what matters of its subject and the subject's neighbours, and compares the notes
 * from before and after. Files over live state are observed on both sides; a cluster stores the last notes.
 */
export interface ChangeRule<Shape extends KubeObject = KubeObject, Notes = unknown> extends RuleInfo {
  /** The API server refuses the change that it looks for, so only files over live state can show it. */
  overlayOnly?: boolean;
  /** Plain JSON, as small as can be. Undefined if there is nothing to keep. */
  observe(subject: Subject<Shape>, view: View, past: Past<Notes>): Notes | undefined;
  /** What to compare a new object with, if anything. */
  predecessor?(subject: Subject<Shape>, view: View): Notes | undefined;
  compare(before: Notes, after: Notes, subject: Subject<Shape>, view: View): Verdict;
  /** When a finding on these notes lapses, if sooner than other change findings do. */
  lapsesAt?(after: Notes): number;
  /** Whether a change that is no longer at fault was put back, as opposed to overtaken. By default it was. */
  undone?(before: Notes, after: Notes): boolean;
}

export function defineChangeRule<Shape extends KubeObject, Notes>(rule: ChangeRule<Shape, Notes>): ChangeRule {
  return rule as ChangeRule;
}
