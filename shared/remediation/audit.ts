import type { AuditEntry } from "../protocol/api/audit.ts";
import { type Remediation, SERVICE_ACTOR } from "../protocol/remediations.ts";

type Deed = [action: string, actor?: string];

function deedsBetween(earlier: Remediation, later: Remediation): Deed[] {
  const { state, stage, approvedBy, undoRequestedBy, revertedBy } = later;
  const deeds: Deed[] = [];
  if (state === "approved") {
    if (earlier.state !== state || earlier.approvedBy !== approvedBy) deeds.push(["approved", approvedBy]);
  } else if (state === "proposed" || state === "obsolete") {
    if (earlier.state === "approved") deeds.push(["withdrawn"]);
  } else if (state !== earlier.state) deeds.push([state, revertedBy]);
  if (earlier.stage === "soaking" && stage === "verified") deeds.push(["verified"]);
  if (earlier.stage === "soaking" && stage === "failed") deeds.push(["not-verified"]);
  if (state === "applied" && undoRequestedBy !== earlier.undoRequestedBy) {
    deeds.push(undoRequestedBy === undefined ? ["not-undone"] : ["undo-requested", undoRequestedBy]);
  }
  return deeds;
}

/** What the audit log says of a change to a remediation. A mere proposal is nobody's deed. */
export function auditEntriesFor(earlier: Remediation, later: Remediation): AuditEntry[] {
  const { id, updatedAt, cluster, rule, object, patch, create, reason } = later;
  return deedsBetween(earlier, later).map(([action, actor = SERVICE_ACTOR]) => ({
    time: updatedAt,
    actor,
    action: `remediation-${action}`,
    subject: id,
    cluster,
    approvedBy: later.approvedBy ?? earlier.approvedBy,
    rule,
    object,
    patch,
    create,
    reason,
  }));
}
