import { Evaluator, type Result } from "../engine/evaluator.ts";
import type { Setting } from "../engine/rule.ts";
import type { Ruleset } from "../engine/ruleset.ts";
import type { Subject } from "../snapshot/entry.ts";
import { completenessOfFiles, MemorySnapshot } from "../snapshot/memory-snapshot.ts";
import type { Snapshot } from "../snapshot/snapshot.ts";

export interface Scope extends Setting {
  ruleset: Ruleset;
  partial: boolean;
  live: Snapshot | undefined;
}

/** `index` is that of the entry, or -1 for a live object that the entries affect. */
export type Visitor = (subject: Subject, index: number, results: readonly Result[]) => void;

export function visitResults(entries: readonly Subject[], scope: Scope, visit: Visitor): void {
  const isComplete = scope.partial ? () => false : completenessOfFiles(entries);
  const evaluator = new Evaluator(new MemorySnapshot(entries, isComplete), scope.ruleset, scope);
  entries.forEach((subject, index) => {
    visit(subject, index, evaluator.evaluate(subject));
  });
}
