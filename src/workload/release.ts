// Coder's releases, and their stock images.

const STOCK_REPOSITORY = "ghcr.io/coder/coder";
/** What a pod runs when nothing says which version it needs. */
export const DEFAULT_RELEASE = "v2.37.3";
export const LATEST_IMAGE = `${STOCK_REPOSITORY}:latest`;

export function stockImage(release: string): string {
  return `${STOCK_REPOSITORY}:${release}`;
}

/**
 * The release that a version or an image tag names. Only releases have images, so a development build counts as the
 * release that it was made from. The version is Coder's own text, so nothing else of it may reach an image name.
 */
export function releaseIn(version: string | undefined): string | undefined {
  return /^(v[1-9]\d{0,3}\.\d{1,4}\.\d{1,4}(?:-rc\.\d{1,4})?)(?:[-+][\w.+-]*)?$/.exec(version ?? "")?.[1];
}

export function releaseOfStockImage(image = ""): string | undefined {
  const release = releaseIn(image.split(":")[1]);
  return release && image === stockImage(release) ? release : undefined;
}

/** A release comes after its own release candidates. */
export function newestRelease(...releases: (string | undefined)[]): string | undefined {
  const sortable = (release: string) => (release.includes("-rc.") ? release : `${release}-rc.99999`);
  return releases
    .filter((release) => release !== undefined)
    .sort((a, b) => sortable(a).localeCompare(sortable(b), "en", { numeric: true }))
    .at(-1);
}
