import { describeFix } from "../../../shared/engine/describe-fix.ts";
import { describeRef } from "../../../shared/kubernetes/object.ts";
import type { Remediation, RemediationState } from "../../../shared/protocol/remediations.ts";
import { defineClientCommand, type Printout } from "../service/client-command.ts";
import { age, fields, LIMIT_OPTION, printListing } from "../service/listing.ts";

function printRemediation(remediation: Remediation): Printout {
  const text = fields({
    Remediation: remediation.id,
    State: remediation.state,
    Reason: remediation.reason,
    Rule: remediation.rule,
    Object: describeRef(remediation.object),
    Fix: describeFix(remediation),
    Undo: describeFix({ patch: remediation.inverse }),
    "Managed by": remediation.managedBy && `${remediation.managedBy}, so the fix belongs in Git`,
    "Approved by": remediation.approvedBy,
    "Undo requested by": remediation.undoRequestedBy,
    Updated: remediation.updatedAt,
  });
  return { json: remediation, text };
}

function printPending(remediation: Remediation): Printout {
  const note = `The cluster's forwarder carries it out. For the outcome: fencepost remediations get ${remediation.id}`;
  return { ...printRemediation(remediation), notes: [note] };
}

export const command = defineClientCommand({
  name: "remediations",
  description: `Shows and decides on the fixes proposed for live clusters. Deciding needs an admin token, and a fix is
applied only where the forwarder runs with --allow remediate.`,
  options: {
    cluster: { type: "string", value: "ID", help: "Only in this cluster" },
    state: {
      type: "string",
      value: "STATE",
      help: "proposed, approved, applied, refused, failed, reverted or obsolete",
    },
    limit: LIMIT_OPTION,
  },
  verbs: {
    list: {
      summary: "List remediations, the newest first (the default)",
      options: ["cluster", "state", "limit"],
      run: (api, { cluster, state, limit }) =>
        printListing(
          api,
          "GET /v1/remediations",
          "remediations",
          { query: { cluster, state: state as RemediationState }, limit },
          {
            ID: ({ id }) => id,
            STATE: (remediation) => remediation.state,
            RULE: ({ rule }) => rule,
            OBJECT: ({ object }) => describeRef(object),
            AGE: ({ proposedAt }) => age(proposedAt),
            FIX: describeFix,
          },
        ),
    },
    get: {
      summary: "Show a remediation",
      argument: "ID",
      run: async (api, _, id) => printRemediation(await api.call("GET /v1/remediations/{id}", { params: { id } })),
    },
    approve: {
      summary: "Apply a proposed fix",
      argument: "ID",
      run: async (api, _, id) => printPending(await api.call("POST /v1/remediations/{id}/approve", { params: { id } })),
    },
    undo: {
      summary: "Restore the values that an applied fix replaced",
      argument: "ID",
      run: async (api, _, id) => printPending(await api.call("POST /v1/remediations/{id}/undo", { params: { id } })),
    },
  },
  examples: ["fencepost remediations --state proposed", "fencepost remediations approve prod-eu.12"],
});
