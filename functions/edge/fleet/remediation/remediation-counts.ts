import { REMEDIATION_STATES, type RemediationState } from "../../../../shared/protocol/remediations.ts";
import { FleetFeature } from "../feature.ts";

/** Triggers keep the counts, so they hold however a row comes, changes or goes. */
export const REMEDIATION_COUNT_TABLES = `
  CREATE TABLE remediation_counts (state TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
  INSERT INTO remediation_counts VALUES ${REMEDIATION_STATES.map((state) => `('${state}', 0)`).join()};
  CREATE TRIGGER remediation_added AFTER INSERT ON remediations BEGIN
    UPDATE remediation_counts SET count = count + 1 WHERE state = new.state;
  END;
  CREATE TRIGGER remediation_removed AFTER DELETE ON remediations BEGIN
    UPDATE remediation_counts SET count = count - 1 WHERE state = old.state;
  END;
  CREATE TRIGGER remediation_moved AFTER UPDATE OF state ON remediations WHEN old.state != new.state BEGIN
    UPDATE remediation_counts SET count = count + iif(state = new.state, 1, -1) WHERE state IN (old.state, new.state);
  END`;

export class RemediationCounts extends FleetFeature {
  byState(): Record<RemediationState, number> {
    const rows = this.database.all<{ state: RemediationState; count: number }>("SELECT * FROM remediation_counts");
    return Object.fromEntries(rows.map(({ state, count }) => [state, count])) as Record<RemediationState, number>;
  }
}
