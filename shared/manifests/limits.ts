/** Bytes in one file. V8 holds no string of twice this length. */
export const MAX_FILE_BYTES = 256 * 1024 * 1024;

/** Maps and lists inside one another, aliases included. The deepest CRD schemas in use reach about 40. */
export const MAX_DEPTH = 200;

/** What one value weighs beside its text, so that aliases of many empty values count too. */
export const VALUE_WEIGHT = 8;

/** The characters that aliases may add to a file of this length. */
export function aliasAllowance(length: number): number {
  return 8 * 1024 * 1024 + 10 * length;
}

export const TOO_DEEP = `maps and lists are nested more than ${MAX_DEPTH} deep, which is the limit`;
