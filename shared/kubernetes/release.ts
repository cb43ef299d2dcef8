/** The minor number of the newest Kubernetes release that Fencepost knows. */
export const NEWEST_RELEASE = 34;

/** The minor number in `1.34`, `v1.34.3` or `v1.34.3-eks-1a2b`. */
export function parseRelease(version: string): number | undefined {
  const minor = /^v?1\.(\d{1,3})(?:$|[.+-])/.exec(version)?.[1];
  return minor === undefined ? undefined : Number(minor);
}
