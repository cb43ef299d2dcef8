import { MAX_REMEMBERED_TYPES, remembering } from "../remembering.ts";

/** Renumbers the slots that are in use, in the order of their first use. */
class Places {
  readonly #bySlot: number[] = [];
  size = 0;

  of(slot: number): number {
    this.#bySlot[slot] ??= this.size++;
    return this.#bySlot[slot];
  }
}

/** Where entries of one type keep their facts and relations. There are well over a hundred, and a type uses few. */
export interface Layout {
  readonly type: string;
  readonly facts: Places;
  readonly links: Places;
}

export const layoutOf = remembering(MAX_REMEMBERED_TYPES, (type: string): Layout => {
  // V8 interns a property's name, and then compares it with the types in our code by address.
  const [interned = type] = Object.keys({ [type]: true });
  return { type: interned, facts: new Places(), links: new Places() };
});
