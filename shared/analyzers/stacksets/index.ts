import { stackInvalid } from "./stack-invalid.ts";

export const stackSetRules = [stackInvalid];
