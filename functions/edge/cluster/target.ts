import type { Target } from "../../../shared/protocol/actions.ts";
import { refOf } from "../../../shared/snapshot/entry.ts";
import type { StoredEntry } from "./sql-snapshot.ts";

export function targetOf(entry: StoredEntry): Target {
  return { ...refOf(entry), uid: entry.object.metadata.uid, hash: entry.hash };
}
