import type { ChangeRule } from "../../engine/change-rule.ts";

export const changeRules: readonly ChangeRule[] = [];
