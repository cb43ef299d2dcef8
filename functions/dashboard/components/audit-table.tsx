import type { FC } from "hono/jsx";
import { describeRef } from "../../../shared/kubernetes/object.ts";
import type { AuditEntry } from "../../../shared/protocol/api/audit.ts";
import { clusterOfRemediation } from "../../../shared/protocol/remediations.ts";
import { href, pathOf } from "../links.ts";
import { capitalised, Time } from "./basics.tsx";

const Subject: FC<{ entry: AuditEntry }> = ({ entry: { action, subject, object, cluster } }) =>
  object && clusterOfRemediation(subject) === cluster ? (
    <a href={pathOf("remediations", subject)} data-row>
      {describeRef(object)}
    </a>
  ) : (
    <a href={href("/audit", { subject })} data-row>
      {action.startsWith("policy-") ? `version ${subject}` : subject}
    </a>
  );

export const AuditTable: FC<{ entries: readonly AuditEntry[] }> = ({ entries }) => (
  <div class="scroll">
    <table>
      <thead>
        <tr>
          <th scope="col">When</th>
          <th scope="col">Who</th>
          <th scope="col">What</th>
          <th scope="col" class="roomy">
            Cluster
          </th>
        </tr>
      </thead>
      <tbody>
        {entries.map((entry) => (
          <tr>
            <td class="muted">
              <Time at={entry.time} />
            </td>
            <td>{entry.actor}</td>
            <td>
              <div class="inline">
                <strong>{capitalised(entry.action.replaceAll("-", " "))}</strong>
                <Subject entry={entry} />
                {entry.rule && <code class="muted">{entry.rule}</code>}
              </div>
              {entry.reason && <p class="muted small">{capitalised(entry.reason)}</p>}
            </td>
            <td class="muted roomy">{entry.cluster}</td>
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);
