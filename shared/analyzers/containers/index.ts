import type { Rule } from "../../engine/rule.ts";
import { imageTagFloating } from "./image-tag-floating.ts";
import { readinessProbeMissing } from "./readiness-probe-missing.ts";

export const containerRules: readonly Rule[] = [readinessProbeMissing, imageTagFloating];
