import type { Rule } from "../../engine/rule.ts";

export const scalingRules: readonly Rule[] = [];
