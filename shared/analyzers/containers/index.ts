import type { Rule } from "../../engine/rule.ts";

export const containerRules: readonly Rule[] = [];
