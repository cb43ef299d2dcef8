import type { Rule } from "../../engine/rule.ts";

export const apiVersionRules: readonly Rule[] = [];
