import { readText } from "../edge/http/body.ts";
import { Problem } from "../edge/problem.ts";

/** Percent-encoding can triple the text, so this holds at least 2 MiB of manifests. */
const MAX_SIGNED_IN_BYTES = 6 * 1024 * 1024;
const MAX_ANONYMOUS_BYTES = 16 * 1024;

/** Browsers send `Sec-Fetch-Site` only to secure origins and loopback. A request with neither header is no browser's. */
function isFromHere({ headers, url }: Request): boolean {
  const site = headers.get("sec-fetch-site");
  if (site !== null) return site === "same-origin";
  const origin = headers.get("origin");
  return origin === null || URL.parse(origin)?.host === new URL(url).host;
}

/** The fields of a form that one of the dashboard's own pages sent. */
export async function readForm(request: Request, isSignedIn: boolean): Promise<URLSearchParams> {
  if (!isFromHere(request)) throw new Problem(403, "This form was sent from another site, so nothing was done.");
  return new URLSearchParams(await readText(request, isSignedIn ? MAX_SIGNED_IN_BYTES : MAX_ANONYMOUS_BYTES));
}
