import type { Rule } from "../../engine/rule.ts";

export const podSecurityRules: readonly Rule[] = [];
