import type { Rule } from "../../engine/rule.ts";
import { rolloutZeroAvailability } from "./rollout-zero-availability.ts";

export const rolloutRules: readonly Rule[] = [rolloutZeroAvailability];
