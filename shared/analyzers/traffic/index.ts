import type { Rule } from "../../engine/rule.ts";

export const trafficRules: readonly Rule[] = [];
