// Once faults stop, everything must settle, or stall for a reason that is true, and then write nothing.
import { secretValue } from "../stand-in/index.ts";
import { KINDS } from "./kinds/index.ts";
import { operatorToken, unexplainedManagedPlane } from "./kinds/operator-token.ts";
import { ROTATE_AFTER_MS } from "./kinds/provisioner.ts";
import { loginAsPlane, organizationIn, planeOf, targetOf, tokenIn, troublesOf, urlOf } from "./planes.ts";
import { describe, isDeleting, isTenant, keyOf, recordsOf, verdictOf } from "./records.ts";
import { isWithdrawn } from "./secrecy.ts";
import { Violation } from "./sim.ts";
import { admitsSpec, allowsImports } from "./tenancy.ts";

const LOOK_EVERY_MS = 2000;
/** The longest wait of the design is 10 minutes, and one can follow another. */
const DEADLINE_MS = 25 * 60_000;
/** A managed control plane pauses for at most this long between sign-ins, and its dependents' waits start only then. */
const SIGN_IN_PAUSE_MS = 15 * 60_000;
/** Longer than the slowest resync. */
const QUIET_MS = 125_000;

const planesIn = (sim, namespace) => sim.store.list("CoderControlPlane", namespace);

function hasRefusedToken(sim, namespace) {
  return sim.store.list("Secret", namespace).some((secret) => {
    const coder = sim.coders.get(secret.metadata.annotations?.["coder.com/url"]);
    return coder && !tokenIn(coder, secretValue(secret, "token"))?.user.siteRoles.length;
  });
}

const isRefused = (sim, login) =>
  troublesOf(sim, login).some((each) => ["TokenRefused", "InsufficientRights"].includes(each));

/** Only the recorded URL can prove that, so another URL of the same Coder leaves such a record open. */
const isUnlisted = (kind, coder, { id }) => !kind.things(coder).some((thing) => thing.id === id);

/** The `bootstrap` credential for a record that one made: the spec's if that is for the same URL, or else its own. */
function loginFor(namespace, { controlPlaneRefName, coderURL }, owner) {
  const [, recorded] = controlPlaneRefName.split("/");
  const { bootstrap } = owner?.spec ?? {};
  const name = bootstrap?.coderURL === coderURL ? bootstrap.credentialsSecretRef.name : recorded;
  return recorded && loginAsPlane(namespace, name, coderURL);
}

/** Whether the problem that a record states is so. A swept record, which has no `owner`, may use any control plane of its namespace. */
function problemIsTrue(sim, kind, ownerNamespace, record, owner) {
  const {
    coderURL,
    deploymentID,
    controlPlaneUID,
    controlPlaneNamespace: namespace = ownerNamespace,
  } = record;
  const isOpen = ({ metadata, spec }) =>
    namespace === ownerNamespace ||
    (metadata.uid === controlPlaneUID && urlOf({ spec }) === coderURL) ||
    spec.tenants.some(({ namespaces }) => namespaces.includes(ownerNamespace));
  const usable = planesIn(sim, namespace).filter(isOpen);
  const home = sim.fakes.find((coder) => coder.deploymentID === deploymentID);
  const login = owner && loginFor(namespace, record, owner);
  const own = login || planesIn(sim, namespace).find(({ metadata }) => metadata.uid === controlPlaneUID);
  const leadsHome = (plane) => sim.coders.get(urlOf(plane)) === home && troublesOf(sim, plane).length === 0;
  const ownWorks = own !== undefined && urlOf(own) === coderURL && leadsHome(own);
  const isAtItsURL = (plane) => urlOf(plane) === coderURL && leadsHome(plane);
  const noWay = owner ? !ownWorks : !usable.some(leadsHome);
  const bearsName = (thing) =>
    kind.nameOf(thing) === record.name &&
    (kind.organizationOf?.(thing) ?? record.organizationID) === record.organizationID;
  switch (record.problem?.reason) {
    case "ControlPlaneChanged":
      return noWay || (isUnlisted(kind, home, record) && !usable.some(isAtItsURL));
    case "NoAccess":
      return noWay;
    case "Forbidden": {
      // A record whose own credential or control plane cannot be used falls back on the spec's credential.
      const used = [login, !ownWorks && owner?.spec.bootstrap && planeOf(sim, owner)];
      return hasRefusedToken(sim, namespace) || used.some((each) => each && isRefused(sim, each));
    }
    case "Unlicensed":
      return [home, sim.coders.get(coderURL)].some((coder) => coder?.unlicensed);
    case "CoderFailed": {
      // A control plane that cannot ask its Coder keeps its token, with the deployment ID that it last heard.
      const claims = usable.map(
        ({ metadata }) =>
          sim.store.get("Secret", namespace, `${metadata.name}-operator-token`)?.metadata.annotations,
      );
      const claimsHome = (url) =>
        claims.some(
          (each) => each?.["coder.com/url"] === url && each["coder.com/deployment-id"] === deploymentID,
        );
      return [...sim.down].some((url) => url === coderURL || sim.coders.get(url) === home || claimsHome(url));
    }
    case "Unverified":
      return home !== undefined && kind.things(home).some(bearsName);
    default:
      return false;
  }
}

function unexplainedRecord(sim, kind, namespace, records, owner) {
  const record = records.find((each) => !problemIsTrue(sim, kind, namespace, each, owner));
  return record && `keeps a record that is ${record.state}, with problem ${JSON.stringify(record.problem)}`;
}

function importFits(sim, kind, object, coder) {
  const id = object.metadata.annotations["coder.com/import-id"];
  const thing = kind.things(coder).find((each) => each.id === id);
  return (
    thing !== undefined &&
    kind.fits(coder, thing, object) &&
    object.metadata.annotations["coder.com/forget-records"] !== id &&
    !sim.store.list(kind.kind).some((each) => recordsOf(each).some((record) => record.id === id))
  );
}

function hasPodThatFails(sim, { metadata }) {
  const isIts = ({ name }) => name.includes(`-${metadata.name}-`);
  return sim.pods.list(metadata.namespace).some((pod) => isIts(pod) && pod.phase !== "running");
}

/** The reasons that every kind shares. */
function sharedReasonIsTrue(sim, kind, object, reason) {
  const plane = planeOf(sim, object);
  const coder = targetOf(sim, object);
  const lacksOrganization = () =>
    !organizationIn(coder, object.spec.organizationName ?? object.spec.organization);
  // Pods fail once a person has ended their value or its Secret. They get another only with access to Coder and the organization.
  if (reason === "RolloutStalled") {
    const isCutOff = !plane || troublesOf(sim, plane).length > 0;
    return (
      (isCutOff || (object.spec.organizationName && lacksOrganization())) && hasPodThatFails(sim, object)
    );
  }
  if (!plane) return reason === kind.reasons.noPlane;
  const troubles = troublesOf(sim, plane);
  if (reason === kind.reasons.coderFailed) return troubles.includes("CoderUnavailable");
  if (
    object.spec.bootstrap &&
    (troubles.includes(reason) || (reason === "Forbidden" && isRefused(sim, plane)))
  )
    return true;
  // A control plane that cannot ask its Coder keeps what it last heard, perhaps from another database at that URL.
  if (reason === "NotEntitled")
    return troubles.length > 0
      ? sim.fakes.some(({ unlicensed }) => unlicensed !== undefined)
      : coder.unlicensed;
  if (reason === "OrganizationNotFound") return lacksOrganization();
  const movedOn = (record) =>
    record.state === "applied" && record.coderURL !== urlOf(plane) && isUnlisted(kind, coder, record);
  if (reason === "CoderDeploymentChanged") return recordsOf(object).some(movedOn);
  if (reason === "ImportNotAllowed") return isTenant(object) && !allowsImports(plane, object);
  if (reason === "ImportRefused") return !importFits(sim, kind, object, coder);
  return ["OperatorAccessNotReady", "OperatorTokenSecretUnavailable"].includes(reason) && troubles.length > 0;
}

/** A record that is kept for a problem must be named where a person looks. */
function unreportedRecord(object) {
  const said = object.status.conditions.flatMap(({ status, message }) => (status === "True" ? message : []));
  const record = recordsOf(object).find(
    (each) =>
      each.problem &&
      ["abandoned", "replaced", "retired"].includes(each.state) &&
      !said.some((message) => message.includes(each.id ?? keyOf(each))),
  );
  return record && `keeps record ${keyOf(record)}, which no condition names`;
}

/** What is withdrawn and can be disabled must be, if its control plane can reach it. */
function leftEnabled(sim, object) {
  const applied = recordsOf(object).find(({ state }) => state === "applied");
  const entry = sim.ownership.entries.get(applied?.id);
  if (!entry || entry.goneAt !== undefined || !(entry.thing.config ?? entry.thing).enabled) return undefined;
  const isEnforced = sim.tenancy.isWithdrawn(entry) && troublesOf(sim, planeOf(sim, object)).length === 0;
  const { metadata } = planeOf(sim, object) ?? {};
  const reaches =
    isEnforced && metadata.uid === applied.controlPlaneUID && targetOf(sim, object) === entry.coder;
  return reaches && urlOf(planeOf(sim, object)) === applied.coderURL
    ? "is withdrawn, and still enabled in Coder"
    : undefined;
}

function unexplainedOwner(sim, kind, object) {
  if (isDeleting(object)) return "is still being deleted";
  const { type, reason, message, observedGeneration } = verdictOf(object) ?? {};
  if (observedGeneration !== object.metadata.generation) return "has not seen its spec";
  const records = recordsOf(object);
  if (isTenant(object) && !admitsSpec(planeOf(sim, object), object))
    return reason === "NotAdmitted" ? leftEnabled(sim, object) : `is not admitted, but says ${reason}`;
  if (type !== "Ready") {
    const isTrue = sharedReasonIsTrue(sim, kind, object, reason) || kind.stalls[reason]?.(sim, object);
    if (!isTrue) return `says ${reason}, which is not so: ${message}`;
    // A failed credential check stops cleanup too, and nothing is retired without a successor.
    const due = kind.freezes(reason, sim, object)
      ? []
      : records.filter(({ state }) => state === "retired" || state === "abandoned");
    return unexplainedRecord(sim, kind, object.metadata.namespace, due, object);
  }
  const applied = records.find(({ state }) => state === "applied");
  const entry = sim.ownership.entries.get(applied?.id);
  if (!entry || entry.goneAt !== undefined) return `is Ready, but has no ${kind.thing}`;
  if (entry.coder !== targetOf(sim, object)) return `is Ready, but its ${kind.thing} is in another Coder`;
  const flaw = kind.flawOfReady(sim, object, entry, applied);
  if (flaw) return `is Ready, but ${flaw}`;
  // If a grace period is as long as the time between rotations, some key is always draining.
  const isDraining = ({ drainUntil, graceSeconds }) =>
    object.spec.key?.rotateAfter &&
    graceSeconds * 1000 >= ROTATE_AFTER_MS &&
    Date.parse(drainUntil) > sim.clock.now();
  const others = records.filter((record) => record !== applied && !isDraining(record));
  return unexplainedRecord(sim, kind, object.metadata.namespace, others, object);
}

function unexplainedPlane(sim, plane) {
  if (isDeleting(plane)) return "is still being deleted";
  if (!plane.spec.external) return unexplainedManagedPlane(sim, plane);
  const { type, reason } = verdictOf(plane) ?? {};
  const troubles = troublesOf(sim, plane);
  const copy = sim.store.get("Secret", plane.metadata.namespace, `${plane.metadata.name}-operator-token`);
  if (troubles.includes("CredentialNotOptedIn") && copy && !isWithdrawn(copy))
    return "still offers a token whose consent is withdrawn";
  if (type !== "Ready") return troubles.includes(reason) ? undefined : `says ${reason}, which is not so`;
  if (troubles.length > 0) return `is Ready in spite of ${troubles}`;
  return plane.status.deploymentID === sim.coders.get(urlOf(plane)).deploymentID
    ? undefined
    : "names another database";
}

function unexplainedTask(sim, task) {
  const { owner, importID } = task.spec;
  if (importID) return undefined;
  if (task.status.finished) return "is finished, and still there";
  const owning = [...KINDS, operatorToken].find((each) => each.kind === owner.kind);
  const swept = (task.status.entries ?? []).flatMap(({ phase, record }) =>
    phase === "Sweeping" ? record : [],
  );
  return unexplainedRecord(sim, owning, owner.namespace, swept);
}

function unexplainedCleanup(sim, { metadata, status }) {
  if (status.conditions?.some(({ reason }) => reason === "AwaitingReport")) return "awaits a report";
  const left = sim.store
    .list("CoderCleanupTask")
    .filter(({ spec }) => ["cluster", `namespace.${spec.owner.namespace}`].includes(metadata.name))
    .flatMap(({ status: { entries = [] } }) => entries.filter(({ phase }) => phase === "Sweeping"));
  return status.records === left.length ? undefined : `counts ${status.records} of ${left.length} records`;
}

function* verdicts(sim) {
  for (const kind of KINDS)
    for (const object of sim.store.list(kind.kind))
      yield [object, unexplainedOwner(sim, kind, object) ?? unreportedRecord(object)];
  for (const plane of planesIn(sim)) yield [plane, unexplainedPlane(sim, plane)];
  for (const task of sim.store.list("CoderCleanupTask")) yield [task, unexplainedTask(sim, task)];
  for (const cleanup of sim.store.list("CoderCleanup")) yield [cleanup, unexplainedCleanup(sim, cleanup)];
  for (const namespace of sim.store.list("Namespace"))
    if (isDeleting(namespace)) yield [namespace, "is still being deleted"];
}

/** The first thing that has neither settled nor a true reason. */
export function unexplained(sim) {
  // While Coder is slow, some routine sync may always be under way.
  const isBusy = !sim.metacontroller.idle && sim.theme !== "slow";
  if (sim.clock.now() <= sim.faults.lastEffectAt || isBusy) return "Metacontroller is never idle";
  for (const [object, flaw] of verdicts(sim)) if (flaw) return `${describe(object)} ${flaw}`;
  return sim.tenancy.unrevoked();
}

const RETRY_FIELDS = new Set(["retryAt", "fence", "resourceVersion"]);
const withoutRetries = (object) =>
  JSON.stringify(object, (key, value) => (RETRY_FIELDS.has(key) ? undefined : value));

/** Runs for a while, and names the first write other than a failed cleanup's retry time. */
async function firstWrite(sim, everyResync) {
  const { clock, metacontroller } = sim;
  const { writes } = sim.ownership;
  let found;
  const stop = sim.store.onWrite(({ verb, object, before }) => {
    if (verb !== "status" || withoutRetries(object) !== withoutRetries(before))
      found ??= `${describe(object)} is still written`;
  });
  if (!everyResync) {
    // One sync of everything, after the same time, costs a fraction.
    metacontroller.stop();
    await clock.run(QUIET_MS);
    await metacontroller.start();
  }
  await clock.runUntil(() => found || sim.ownership.writes > writes, everyResync ? QUIET_MS : 1000);
  stop();
  return sim.ownership.writes > writes ? "Coder is still written" : found;
}

function deadlineOf(sim) {
  const now = sim.clock.now();
  const pausesMs = planesIn(sim).map(({ status }) => Date.parse(status?.signIn?.retryAt) - now || 0);
  return now + Math.min(Math.max(0, ...pausesMs), SIGN_IN_PAUSE_MS) + DEADLINE_MS;
}

/** Resolves once all is explained, or throws. */
export async function explain(sim, deadline = deadlineOf(sim)) {
  for (let flaw = unexplained(sim); flaw; flaw = unexplained(sim)) {
    if (sim.clock.now() > deadline) throw new Violation("unsettled", flaw);
    await sim.clock.run(LOOK_EVERY_MS);
  }
}

export async function comeToRest(sim) {
  const everyResync = sim.theme === "slow" || sim.random.chance(0.2);
  const deadline = deadlineOf(sim);
  for (;;) {
    await explain(sim, deadline);
    const noise = (await firstWrite(sim, everyResync)) ?? unexplained(sim);
    if (!noise) return [...verdicts(sim)].map(([object]) => object);
    if (sim.clock.now() > deadline) throw new Violation("restless", noise);
  }
}
