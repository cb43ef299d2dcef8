import { DEFAULT_POLICY_TEXT, type Policy } from "../../../../shared/policy/policy.ts";
import type { PolicyFile, PolicyInForce, PolicyVersion } from "../../../../shared/protocol/api/policy.ts";
import { compiledPolicy, requireValidPolicy } from "../../policy/compiled-policies.ts";
import { Problem } from "../../problem.ts";
import { FleetFeature } from "../feature.ts";

export const POLICY_STORE_TABLES =
  "CREATE TABLE policies (version INTEGER PRIMARY KEY, about TEXT NOT NULL, text TEXT NOT NULL)";

const VERSIONS_KEPT = 50;
const DEFAULT_FILE: PolicyFile = { version: 0, text: DEFAULT_POLICY_TEXT };

export interface PolicyEdit {
  actor: string;
  /** The edit is refused unless the version in force is one of these. */
  expected?: number[];
}

/** The policy in force, and its earlier versions. */
export class PolicyStore extends FleetFeature {
  #compiled: { version: number; policy: Policy } | undefined;

  version(): number {
    return (
      this.database.first<{ version: number | null }>("SELECT max(version) AS version FROM policies")?.version ?? 0
    );
  }

  /** The default policy until one is set. */
  current(): Policy {
    const version = this.version();
    if (this.#compiled?.version !== version) this.#compiled = { version, policy: compiledPolicy(this.file().text) };
    return this.#compiled.policy;
  }

  file(version = this.version()): PolicyFile {
    if (version === 0) return DEFAULT_FILE;
    const row = this.database.first<{ about: string; text: string }>(
      "SELECT * FROM policies WHERE version = ?",
      version,
    );
    if (!row) {
      throw new Problem(404, `There is no version ${version} of the policy. The last ${VERSIONS_KEPT} are kept.`);
    }
    return { ...JSON.parse(row.about), text: row.text };
  }

  /** The file in force, unless that is the version which the caller has. */
  fileUnless(known: number | undefined): PolicyFile | undefined {
    return known === this.version() ? undefined : this.file();
  }

  history(): { versions: PolicyVersion[] } {
    const rows = this.database.all<{ about: string }>("SELECT about FROM policies ORDER BY version DESC");
    return { versions: rows.map(({ about }) => JSON.parse(about)) };
  }

  /** The same text again makes no new version, so a pipeline may apply its file on every run. */
  apply(text: string, file: string | undefined, edit: PolicyEdit): Promise<PolicyInForce> {
    requireValidPolicy(text, file);
    return this.#putInForce(text, edit);
  }

  /** Makes an earlier text the newest version. By default, that of the version before the one in force. */
  rollBack(to: number | undefined, edit: PolicyEdit): Promise<PolicyInForce> {
    const restores = to ?? this.version() - 1;
    if (restores < 0) throw new Problem(409, "No policy has been applied, so there is none to roll back.");
    const { text } = this.file(restores);
    compiledPolicy(text);
    return this.#putInForce(text, edit, restores);
  }

  async #putInForce(text: string, edit: PolicyEdit, restores?: number): Promise<PolicyInForce> {
    const earlier = this.version();
    const about = this.#store(text, edit, restores);
    const pendingClusters = await this.fleet.features.registrations.catchUp();
    return { ...about, changed: about.version !== earlier, pendingClusters };
  }

  #store(text: string, { actor, expected }: PolicyEdit, restores?: number): PolicyVersion {
    const { text: textInForce, ...inForce } = this.file();
    if (expected && !expected.includes(inForce.version)) {
      const by = inForce.appliedBy === undefined ? "" : `, applied by ${inForce.appliedBy} at ${inForce.appliedAt}`;
      throw new Problem(412, `The policy has changed. Version ${inForce.version} is in force${by}.`);
    }
    if (text === textInForce) return inForce;
    const version = inForce.version + 1;
    const about: PolicyVersion = { version, appliedAt: new Date().toISOString(), appliedBy: actor, restores };
    const earlier = this.current();
    try {
      this.database.transaction(() => {
        this.database.run("INSERT INTO policies VALUES (?, ?, ?)", version, JSON.stringify(about), text);
        this.database.run("DELETE FROM policies WHERE version <= ?", version - VERSIONS_KEPT);
        const action = restores === undefined ? "policy-applied" : "policy-rolled-back";
        this.fleet.features.audit.record({ actor, action, subject: String(version) });
        for (const feature of this.fleet.hooks) feature.onPolicyChanged?.(this.current(), earlier);
      });
    } finally {
      // If the transaction failed, its version will be given to another text.
      this.#compiled = undefined;
    }
    return about;
  }
}
