import type { Rule } from "../../engine/rule.ts";
import { ruleOf } from "./control.ts";
import { CONTROLS } from "./controls.ts";
import { podSecurityRejected } from "./pod-security-rejected.ts";

export const podSecurityRules: readonly Rule[] = [podSecurityRejected, ...CONTROLS.map(ruleOf)];
