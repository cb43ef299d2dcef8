import type { KubeObject } from "../kubernetes/object.ts";
import type { Subject } from "../snapshot/entry.ts";
import type { RuleInfo, Verdict, View } from "./rule.ts";

/**
 * Judges a change. The rule notes what matters of its subject and the subject's neighbours, and compares the notes
 * from before and after. Files over live state are observed on both sides; a cluster stores the last notes.
 */
export interface ChangeRule<Shape extends KubeObject = KubeObject, Notes = unknown> extends RuleInfo {
  /** Plain JSON, as small as can be. Undefined if there is nothing to keep. */
  observe(subject: Subject<Shape>, view: View): Notes | undefined;
  compare(before: Notes, after: Notes, subject: Subject<Shape>, view: View): Verdict;
}

export function defineChangeRule<Shape extends KubeObject, Notes>(rule: ChangeRule<Shape, Notes>): ChangeRule {
  return rule as ChangeRule;
}
