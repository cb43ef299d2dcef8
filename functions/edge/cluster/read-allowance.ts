/** What one transaction may read of objects' neighbours. */
export interface ReadLimits {
  /** Queries and parses for each piece of work. An ordinary object takes about five. */
  each: number;
  /** Shared among the pieces that need more. Those that need less fill it up again. */
  spare: number;
}

/** The spare ones take some 40 ms. */
export const READ_LIMITS: ReadLimits = { each: 32, spare: 4000 };

/** Each attempt goes over what the earlier ones read, so many of them would be slow too. */
const MAX_OVERRUNS = 8;

const OVERRUN = new Error("this needs more reads than are left");

/** Breaks off work that reads too much, so that it can be taken up again after the events that are waiting. */
export class ReadAllowance {
  readonly #limits: ReadLimits;
  #spare: number;
  #left = Number.POSITIVE_INFINITY;
  /** The keys of the objects whose work was broken off. */
  readonly brokenOff: string[] = [];

  constructor(limits: ReadLimits) {
    this.#limits = limits;
    this.#spare = limits.spare;
  }

  /** Whether the attempt under way has been broken off. Rules catch what is thrown, so they may go on regardless. */
  get isOverrun(): boolean {
    return this.#left < 0;
  }

  /** Call this before each read. Outside an attempt there is no limit. */
  spend(): void {
    if (--this.#left < 0) throw OVERRUN;
  }

  /** The outcome of `work`, which must write nothing, or undefined if it had to be broken off. */
  attempt<Outcome>(key: string, work: () => Outcome): { outcome: Outcome } | undefined {
    if (this.brokenOff.length === MAX_OVERRUNS) return undefined;
    this.#left = this.#limits.each + this.#spare;
    try {
      const outcome = work();
      return this.isOverrun ? undefined : { outcome };
    } catch (error) {
      if (error !== OVERRUN) throw error;
      return undefined;
    } finally {
      if (this.isOverrun) this.brokenOff.push(key);
      this.#spare = Math.max(0, Math.min(this.#limits.spare, this.#left));
      this.#left = Number.POSITIVE_INFINITY;
    }
  }
}
