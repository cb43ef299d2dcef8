import type { Rule } from "../../engine/rule.ts";
import { deprecatedApi } from "./deprecated-api.ts";
import { removedApi } from "./removed-api.ts";

export const apiVersionRules: readonly Rule[] = [removedApi, deprecatedApi];
