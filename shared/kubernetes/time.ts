const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/i;

/** An RFC 3339 time in milliseconds since 1970, or undefined for anything else. */
export function parseTime(text: unknown): number | undefined {
  const day = typeof text === "string" ? RFC_3339.exec(text)?.[1] : undefined;
  const time = day === undefined ? Number.NaN : Date.parse(text as string);
  // `Date.parse` rolls 30 February over into March.
  return Number.isNaN(time) || !new Date(`${day}T00:00:00Z`).toISOString().startsWith(`${day}`) ? undefined : time;
}

/** As the API server prints a time: in UTC, with whole seconds. */
export function formatTime(time: number): string {
  return `${new Date(time).toISOString().slice(0, -5)}Z`;
}
