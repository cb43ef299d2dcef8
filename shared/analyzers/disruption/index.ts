import type { Rule } from "../../engine/rule.ts";
import { pdbBlocksEviction } from "./pdb-blocks-eviction.ts";

export const disruptionRules: readonly Rule[] = [pdbBlocksEviction];
