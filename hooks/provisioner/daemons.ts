// Coder lists a daemon for 3 minutes after it has stopped. These decisions tell such daemons from those of the present pods.
// Coder's times are only compared with each other, so its clock need not agree with ours.
import { canonicalJSON } from "../../src/kube/canonical.ts";
import { shortHash } from "../../src/kube/names.ts";
import { annotation, type Manifest, timestamp } from "../../src/kube/objects.ts";
import {
  type Deployment,
  findContainer,
  hasOnlyNewPods,
  podAnnotation,
  TEMPLATE_ANNOTATION,
} from "../../src/workload/deployment.ts";
import type { Daemon } from "./api.ts";
import { WIRING } from "./children.ts";
import type { FormerDaemons, Status } from "./schema.ts";
import { DAEMON_NAME } from "./startup.ts";

const LISTED_AFTER_STOP_MS = 3 * 60_000;
/** A stale view can take a live daemon for a former one, and a grace period of a day must not hide it for that long. */
const LONGEST_DOUBT_MS = 10 * 60_000;

type Replaced = FormerDaemons["replaced"];

/** Changes whenever all the pods are replaced or stopped. */
function podSetOf({ spec }: Deployment): string {
  return spec?.replicas === 0 ? "none" : shortHash(canonicalJSON(spec?.template ?? {}));
}

function haveLeft(replaced: Replaced, deployment: Deployment | undefined): boolean {
  return !!replaced && !!deployment && podSetOf(deployment) !== replaced.pods && hasOnlyNewPods(deployment);
}

const isAtMost = (time: string | null | undefined, limit: string | undefined) =>
  Date.parse(time ?? "") <= Date.parse(limit ?? "");

function latest(times: (string | null | undefined)[]): string | undefined {
  return times.filter((time) => typeof time === "string").sort((a, b) => Date.parse(b) - Date.parse(a))[0];
}

/** The listed daemons that are not known to belong to pods that have stopped, or been told to. */
export function presentDaemons(
  listed: readonly Daemon[],
  { replaced, seenUntil }: FormerDaemons = {},
  deployment: Deployment | undefined,
): Daemon[] {
  const createdUntil = haveLeft(replaced, deployment) ? replaced?.createdUntil : undefined;
  return listed.filter(
    ({ created_at, last_seen_at }) =>
      !isAtMost(created_at, createdUntil) && !isAtMost(last_seen_at, seenUntil),
  );
}

export interface DaemonFacts {
  listed: readonly Daemon[];
  deployment: Deployment;
  /** The children that this response asks for. */
  workload: readonly Manifest[];
  graceSeconds: number;
  now: number;
}

function replacesPods({ deployment, workload }: DaemonFacts): boolean {
  const wanted = workload.find(({ kind }) => kind === "Deployment");
  if (!wanted) return false;
  const stops = (wanted.spec as Deployment["spec"])?.replicas === 0;
  if (stops !== (deployment.spec?.replicas === 0)) return true;
  return (
    !stops &&
    wanted.metadata.annotations?.[TEMPLATE_ANNOTATION] !== annotation(deployment, TEMPLATE_ANNOTATION)
  );
}

/** Then the listed daemons are those of the new key, and none of them belongs to the present pods. */
function changesKey({ deployment, workload }: DaemonFacts): boolean {
  const wanted = workload.find(({ kind }) => kind === "Deployment") as Deployment | undefined;
  const [present, next] = [deployment, wanted].map((each) => podAnnotation(each, WIRING.checksumAnnotation));
  return !!present && !!next && present !== next;
}

/** A name that the spec fixes passes from pod to pod, and Coder keeps one daemon for it, with its first date. */
export function hasFixedName(deployment: Deployment | undefined): boolean {
  const { env = [], args = [] } = findContainer(deployment, WIRING.container) ?? {};
  const variable = env.find(({ name }) => name === DAEMON_NAME.env);
  const perPod = variable?.value?.includes("$(") || "fieldRef" in (variable?.valueFrom ?? {});
  return (variable !== undefined && !perPod) || args.some((arg) => /^--name(=|$)/.test(arg));
}

/** Just before the pods are replaced, every listed daemon is one of theirs. A new pod has a new name, and so a new daemon. */
function nextReplaced(before: Replaced, facts: DaemonFacts): Replaced {
  const { listed, deployment, graceSeconds, now } = facts;
  if (hasFixedName(deployment) || changesKey(facts)) return undefined;
  if (replacesPods(facts) && hasOnlyNewPods(deployment)) {
    const pods = podSetOf(deployment);
    // Noted only once, even if none is listed: a stale view of the Deployment would take the new pods' daemons for old ones.
    if (before?.pods === pods) return before;
    return { pods, createdUntil: latest(listed.map(({ created_at }) => created_at)) };
  }
  if (!before || !hasOnlyNewPods(deployment)) return before;
  const stillListed = listed.some(({ created_at }) => isAtMost(created_at, before.createdUntil));
  // A daemon that is still listed after this time is alive, whichever pod it belongs to.
  const doubtMs = Math.min(graceSeconds * 1000, LONGEST_DOUBT_MS);
  const expiresAt = before.expiresAt ?? timestamp(now + doubtMs + LISTED_AFTER_STOP_MS);
  return haveLeft(before, deployment) && stillListed && now < Date.parse(expiresAt)
    ? { ...before, expiresAt }
    : undefined;
}

/** When the last ready pod goes, as in a crash or an eviction, a daemon counts again only after its next heartbeat. */
function nextSeenUntil(observed: Status, { listed, deployment }: DaemonFacts): string | undefined {
  const lastSeen = listed.map(({ last_seen_at }) => last_seen_at);
  if (observed.readyReplicas && !deployment.status?.readyReplicas) return latest(lastSeen);
  const before = observed.formerDaemons?.seenUntil;
  return lastSeen.some((time) => isAtMost(time, before)) ? before : undefined;
}

/** What status must remember to leave former pods' daemons out. Undefined once Coder lists none of them. */
export function nextFormerDaemons(observed: Status, facts: DaemonFacts): FormerDaemons | undefined {
  const replaced = nextReplaced(observed.formerDaemons?.replaced, facts);
  const seenUntil = nextSeenUntil(observed, facts);
  return replaced || seenUntil ? { replaced, seenUntil } : undefined;
}
