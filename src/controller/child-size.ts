// Metacontroller copies each child into an annotation of that child, and Kubernetes allows an object 256 KiB of
// annotations. It would refuse a larger child at every sync, and say so only in an event.
import { type Result, stalled } from "../kube/conditions.ts";
import type { Manifest } from "../kube/objects.ts";
import type { Groups } from "../kube/protocol.ts";
import { restateAll } from "../kube/restate.ts";

/** The last KiB is left for what Metacontroller and Kubernetes add. */
export const MAX_CHILD_BYTES = 255 * 1024;

function annotationBytes(child: Manifest): number {
  const json = JSON.stringify(child);
  // Go writes each of these characters as an escape of six bytes.
  const escapes = json.match(/[<>&\u2028\u2029]/g)?.length ?? 0;
  const ownAnnotations = Object.entries(child.metadata.annotations ?? {}).flat();
  return Buffer.byteLength(json) + 5 * escapes + Buffer.byteLength(ownAnnotations.join(""));
}

const fits = (child: Manifest) => annotationBytes(child) <= MAX_CHILD_BYTES;

export function checkChildSizes(children: readonly Manifest[]): Result | undefined {
  const child = children.find((each) => !fits(each));
  if (!child) return undefined;
  return stalled(
    "ChildTooLarge",
    `${child.kind} ${child.metadata.name} would take ${annotationBytes(child)} bytes, and Metacontroller can store at most ` +
      `${MAX_CHILD_BYTES} (255 KiB). Shorten the spec, for example by moving long values into a ConfigMap. Running pods stay as they are.`,
  );
}

/** A Secret keeps the data that a write leaves out, so its smaller values can be stored without its largest. */
function withoutLargestValue(secret: Manifest): Manifest {
  const values = Object.entries((secret.stringData ?? {}) as Record<string, string>);
  const smaller = values.toSorted(([, a], [, b]) => b.length - a.length).slice(1);
  return { ...secret, stringData: Object.fromEntries(smaller) };
}

/**
 * If one child is too large, the others stay as they are too, since a new Service or ServiceAccount may not suit the
 * old pods. Only Secrets are still written: one may carry a value that Coder has just issued and will not show again.
 */
export function withinSizeLimit(
  wanted: Manifest[],
  observed: Groups,
): { children: Manifest[]; fault?: Result } {
  const fault = checkChildSizes(wanted);
  if (!fault) return { children: wanted };
  const secrets = wanted
    .filter(({ kind }) => kind === "Secret")
    .map((secret) => (fits(secret) ? secret : withoutLargestValue(secret)))
    .filter(fits);
  const isWritten = ({ kind, metadata }: Manifest) =>
    kind === "Secret" && secrets.some((secret) => secret.metadata.name === metadata.name);
  return { children: [...secrets, ...restateAll(observed).filter((child) => !isWritten(child))], fault };
}
