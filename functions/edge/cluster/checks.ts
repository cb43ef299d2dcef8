import { MAX_POSTED } from "../../../shared/manifests/limits.ts";
import { readPosted } from "../../../shared/manifests/read.ts";
import { type CheckOptions, type CheckReport, check, ruleIdsIn } from "../../../shared/operations/check.ts";
import { Problem } from "../problem.ts";
import type { Evaluation } from "./evaluation.ts";
import type { ClusterStores } from "./feature.ts";

interface OverLiveOptions extends Pick<CheckOptions, "partial" | "namespace" | "release"> {
  /** Rule ids with commas between them, in place of the rules in force in this cluster. */
  only?: string;
  /** The name of the text in locations. */
  file: string;
}

/** Ad-hoc checks of manifests laid over the cluster's stored state. Nothing is stored. */
export class Checks {
  readonly #stores: ClusterStores;
  readonly #evaluation: Evaluation;

  constructor(stores: ClusterStores, evaluation: Evaluation) {
    this.#stores = stores;
    this.#evaluation = evaluation;
  }

  overLive(text: string, { only, file, release, ...options }: OverLiveOptions): CheckReport {
    if (this.#evaluation.firstSync === "listing") {
      throw new Problem(409, "The cluster's forwarder has not finished its first sync, so its state is not known.");
    }
    const { policy } = this.#stores;
    const setting = this.#evaluation.setting(this.#stores.now());
    return check(readPosted(text, file), {
      ...options,
      maxFindings: MAX_POSTED.findings,
      now: setting.now,
      release: release ?? setting.release,
      ruleset: only === undefined ? this.#evaluation.ruleset() : policy.ruleset(policy.current, ruleIdsIn(only)),
      live: this.#stores.snapshot(),
    });
  }
}
