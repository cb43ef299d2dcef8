import { includesType, type Subject } from "../snapshot/entry.ts";
import type { Relation } from "../snapshot/graph.ts";
import type { ChangeRule } from "./change-rule.ts";
import type { Severity } from "./finding.ts";
import type { Rule, RuleInfo } from "./rule.ts";

/** What a policy says of one rule on one object. */
export interface Ruling {
  /** Switched off here, or excused by an exception. */
  off?: boolean;
  /** When the exception that excuses it expires. */
  until?: number;
  severity?: Severity;
}

export type Judge = (rule: RuleInfo, subject: Subject, now: number) => Ruling | undefined;

export interface PreparedRule<Kind extends RuleInfo> {
  rule: Kind;
  relations: ReadonlySet<Relation>;
}

// The types come from input, so the table of them is bounded.
const MAX_CACHED_TYPES = 500;

function rulesByType<Kind extends RuleInfo>(rules: readonly Kind[]): (type: string) => readonly PreparedRule<Kind>[] {
  const prepared = rules.map((rule) => ({
    rule,
    relations: new Set(rule.follows?.flatMap(({ parts }) => [...parts])),
  }));
  const byType = new Map<string, PreparedRule<Kind>[]>();
  return (type) => {
    let found = byType.get(type);
    if (!found) {
      found = prepared.filter(({ rule }) => includesType(rule.subjects, type));
      if (byType.size < MAX_CACHED_TYPES) byType.set(type, found);
    }
    return found;
  };
}

/** The rules in force, ready to run on any number of snapshots. */
export class Ruleset {
  readonly rules: readonly (Rule | ChangeRule)[];
  /** Asked only about objects that do not pass. */
  readonly judge: Judge | undefined;
  readonly stateRulesFor: (type: string) => readonly PreparedRule<Rule>[];
  readonly changeRulesFor: (type: string) => readonly PreparedRule<ChangeRule>[];

  constructor(rules: readonly (Rule | ChangeRule)[], judge?: Judge) {
    this.rules = rules;
    this.judge = judge;
    this.stateRulesFor = rulesByType(rules.filter((rule) => "check" in rule));
    this.changeRulesFor = rulesByType(rules.filter((rule) => "compare" in rule));
  }
}
