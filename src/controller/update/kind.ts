// Builds a whole kind from the declaration of a resource that is updated in place.
import { isCurrentlyTrue, type Result } from "../../kube/conditions.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { invalidSpec } from "../../kube/parse.ts";
import { asFailure, Unproven } from "../../ledger/failure.ts";
import { byControlPlane, connectToPlane, type PlaneConnection } from "../connections.ts";
import { ACCESS_RECHECK_MS, dependentRelated, dependentRules, importIDOf } from "../control-plane-ref.ts";
import type { CheckCreate, DesiredResource, ExternalResource, Reasons } from "../external.ts";
import type { Checked, Input, Kind, Owned, Ownership, Reconciler, SyncState } from "../kind.ts";
import { AT_REST_MS, failureResult } from "../results.ts";
import { type Converged, type DesiredState, hasIdentity, update } from "./converge.ts";
import {
  checkURLs,
  type Credentials,
  isWithdrawn,
  rawValues,
  readCredentials,
  sourcesOf,
} from "./credentials.ts";
import type { NotReady, Updatable } from "./declaration.ts";
import { disable, leftEnabled } from "./disable.ts";
import { createRequest, whyForbidden } from "./forbid.ts";
import { firstSight, keyedHashes } from "./last-applied.ts";
import { findOrganization } from "./organization.ts";
import {
  liveRecord,
  readUpdatableLedger,
  readWriteState,
  storedWriteState,
  updatableStatus,
} from "./status.ts";
import { type UpdatableStatus, WRITE_STATE_FIELDS, type WriteState } from "./status-fields.ts";
import { Updater } from "./updater.ts";

/** What the checks of the spec and its Secrets have found. */
export interface CheckedSpec<Spec> extends Checked {
  spec: Spec | undefined;
  credentials: Credentials;
  writes: WriteState;
  /** The Secrets of the values that Coder holds no longer consent. */
  withdrawn: boolean;
  target: PlaneConnection;
}

/** Either the resource is to be brought in line with `wanted`, or `notReady` says why not. */
type Resolved<Remote> = Ownership &
  (
    | {
        wanted: DesiredState<Remote>;
        desired: DesiredResource;
        checkCreate: CheckCreate;
        notReady?: undefined;
      }
    | { notReady: NotReady }
  );

/** A failed check never pauses these kinds, since a resource whose Secret has withdrawn its consent must still be disabled. */
function check<S, R>(kind: Updatable<S, R>, input: Input): CheckedSpec<S> {
  const { parent, context, stored } = input;
  const { spec, fault: invalid } = kind.parseSpec(parent);
  const uses = spec ? kind.uses(spec) : [];
  const fault = spec ? checkURLs(kind.urls(spec)) : invalid;
  const credentials: Credentials = fault ? { fault } : readCredentials(uses, input);
  const { values } = credentials;
  const hashes = keyedHashes(context.marks, parent.metadata.uid);
  const writes = readWriteState(kind, input, uses, values, hashes);
  const sources = writes.held?.sources ?? sourcesOf(uses);
  // A value that no Secret shows any more cannot be redacted, so Coder is then not quoted.
  const seesAllValues =
    values && (!liveRecord(stored, parent) || hashes.matches(writes.held?.credential, values));
  const secrecy = {
    redact: rawValues([...uses, ...sources], input),
    quotes: seesAllValues ? undefined : (false as const),
  };
  return {
    spec,
    credentials,
    writes,
    isBehind: !seesAllValues,
    withdrawn: isWithdrawn(sources, input),
    target: connectToPlane(input, secrecy),
  };
}

/** Turns a failed call to Coder into the result that reports it. */
function ask<T>({ reasons }: { reasons: Reasons }, answer: T | Promise<T>): Promise<T | NotReady> {
  return Promise.resolve(answer).catch((error: unknown) => failureResult(asFailure(error), reasons));
}

async function resolve<S, R>(
  kind: Updatable<S, R>,
  input: Input,
  checked: CheckedSpec<S>,
): Promise<Resolved<R>> {
  const { parent, stored } = input;
  const { spec, credentials, withdrawn, target } = checked;
  const connectionFor = byControlPlane(input, target.connection);
  // While the resource must be disabled, nothing else is sent. Otherwise earlier records are still cleaned up.
  const halt = (notReady: NotReady) =>
    withdrawn || notReady.disables
      ? { notReady: { ...notReady, disables: true } }
      : { notReady, connectionFor };
  const refuse = (fault: Result, notReady: NotReady | undefined) => {
    const first = notReady && spec && !kind.credentialsFirst ? notReady : fault;
    return { notReady: { ...first, disables: withdrawn || notReady?.disables } };
  };
  if (target.fault) {
    const disables = input.notAdmitted?.isWithdrawn;
    const notReady = { ...target.fault, requeueAfterMs: ACCESS_RECHECK_MS, disables };
    return credentials.fault && !disables ? refuse(credentials.fault, notReady) : halt(notReady);
  }

  const { plane, connection } = target;
  const live = liveRecord(stored, parent);
  const isHere = (live?.deploymentID ?? connection.deploymentID) === connection.deploymentID;
  const asked = spec && {
    parent,
    spec,
    plane,
    coder: connection.coder,
    recordedOrganizationID: isHere ? live?.organizationID : undefined,
  };
  const notReady = await ask(kind, asked && kind.checkOptIn?.(asked));
  if (credentials.fault) return refuse(credentials.fault, notReady);
  if (notReady || !asked) return halt(notReady ?? invalidSpec("spec: is required"));
  const identity = kind.identity(parent, asked.spec);
  const { organizationName } = identity;
  const organizationID = organizationName && (await ask(kind, findOrganization(asked, organizationName)));
  if (typeof organizationID === "object") return halt(organizationID);

  const { values } = credentials;
  const surroundings = { input, connection, organizationID };
  const settings = await ask(kind, kind.desiredSettings(parent, asked.spec, values, surroundings));
  if ("reason" in settings) return halt(settings);
  const wanted = { identity, settings, values, sources: sourcesOf(kind.uses(asked.spec)), withdrawn };
  const checkCreate: CheckCreate = (cause) =>
    whyForbidden(kind, input, checked.writes, plane, values, cause) ?? settings.blocksCreate;
  const desired: DesiredResource = {
    ...identity,
    place: connection,
    organizationID,
    marked: true,
    followsDeployment: true,
    renames: kind.namesRepeat,
    importID: plane.spec?.allowImports ? importIDOf(parent) : undefined,
    forbids: (cause) => checkCreate(cause) !== undefined,
    async create({ name, displayName, organizationID }) {
      const observed = await settings.create(connection.coder, displayName, organizationID);
      if (observed.name === name && hasIdentity(kind, identity, observed)) return { observed };
      const message = `Coder's answer shows another ${kind.noun} than the one that was asked for`;
      throw new Unproven("AnswerMismatch", message, { mayHaveLanded: true });
    },
  };
  return { wanted, desired, checkCreate, connectionFor };
}

/** Only a create's own answer says which values Coder holds. A resource that is found by its mark is sent them again. */
function afterLedger<S, R>(
  kind: Updatable<S, R>,
  { parent, context }: Input,
  writes: WriteState,
  wanted: DesiredState<R>,
  { created, outcome }: Owned<R>,
): WriteState {
  const hashes = keyedHashes(context.marks, parent.metadata.uid);
  if (created) {
    const observed = kind.observedSettings(created.remote);
    const first = firstSight(created.id, observed, parent.metadata.generation ?? 0, hashes);
    return {
      enabled: observed.enabled,
      held: { ...first, credential: hashes.of(wanted.values), sources: wanted.sources },
    };
  }
  if (outcome.state === "failed" && outcome.wrote && outcome.problem.reason === "Rejected")
    return {
      refusal: { request: hashes.of(createRequest(parent, wanted.values)), problem: outcome.problem },
    };
  return outcome.state === "forbidden" && outcome.cause === "gone"
    ? { ...writes, enabled: undefined }
    : writes;
}

async function converge<S, R>(
  kind: Updatable<S, R>,
  state: SyncState<CheckedSpec<S>, Resolved<R>, R>,
): Promise<Converged<R>> {
  const { input, checked, ownership, owned } = state;
  const { ledger, outcome } = owned;
  const { parent } = input;
  const live = liveRecord(ledger, parent);
  const stop = (notReady: NotReady, writes: WriteState) =>
    live && notReady.disables
      ? disable(kind, input, writes, live, byControlPlane(input, checked.target.connection), notReady)
      : { writes, result: ownership.connectionFor ? notReady : leftEnabled(kind, writes, notReady) };
  if (ownership.notReady) return stop(ownership.notReady, checked.writes);

  const { wanted, desired, checkCreate } = ownership;
  if (outcome.state === "current") {
    const updater = new Updater(kind, input, desired.place.coder, outcome.observed, checked.writes);
    const result = await update(updater, wanted);
    const applied = result.state === "Ready" && { appliedGeneration: parent.metadata.generation };
    return {
      writes: { ...updater.writes, ...applied },
      result,
      settlesInMs: updater.settlesInMs,
      remote: outcome.observed.remote,
    };
  }
  const result = outcome.state === "forbidden" ? checkCreate(outcome.cause) : owned.result;
  if (!result) throw new Error(`The ledger was ${outcome.state} without a cause`);
  // The ledger did not get as far as the resource, so no update can replace a value whose consent is withdrawn.
  const disables = wanted.withdrawn && live?.id === liveRecord(input.stored, parent)?.id;
  return stop({ ...result, disables }, afterLedger(kind, input, checked.writes, wanted, owned));
}

export function updatableKind<S, R>(kind: Updatable<S, R>): Kind & { external: ExternalResource } {
  const { resource } = kind;
  const readLedger = (object: KubeObject) => readUpdatableLedger(kind, object);
  const external = { ...kind, owner: resource, readLedger, fencedFields: WRITE_STATE_FIELDS };
  const reconciler: Reconciler<CheckedSpec<S>, Resolved<R>, Converged<R>, R> = {
    check: (input) => check(kind, input),
    resolve: (input, checked) => resolve(kind, input, checked),
    converge: (state) => converge(kind, state),
    render: ({ input, owned }, { writes, result, settlesInMs, remote }) => ({
      children: [],
      status: updatableStatus(kind, input.parent, owned.ledger, writes, remote, result),
      results: [result],
      requeueAfterMs: [result.requeueAfterMs ?? AT_REST_MS, settlesInMs],
    }),
  };
  return {
    resource,
    related: dependentRelated(resource),
    watches(parent) {
      const { spec } = kind.parseSpec(parent);
      // The Secrets that the spec has left still decide whether Coder may keep using their values.
      const earlier = (parent.status as UpdatableStatus | undefined)?.held?.sources ?? [];
      return dependentRules(
        external,
        parent,
        [...(spec ? kind.uses(spec) : []), ...earlier].map(({ name }) => name),
      );
    },
    external,
    claim: (parent) => ({ organizationName: kind.identity(parent, parent.spec as S).organizationName }),
    disables: true,
    reconciler,
    idleStatus: ({ parent }, ledger) => ({
      status: updatableStatus(kind, parent, ledger, storedWriteState(kind.parseStatus(parent))),
    }),
    seemsAtRest: (parent) =>
      isCurrentlyTrue(parent, "Ready") && !(parent.status as UpdatableStatus).held?.updates,
    preview(parent) {
      const { spec, fault: invalid } = kind.parseSpec(parent);
      const fault = spec ? checkURLs(kind.urls(spec)) : invalid;
      return fault ? { fault } : { children: [] };
    },
  };
}
