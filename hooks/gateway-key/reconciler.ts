// What a gateway key asks of the ledger, and the response that it gives.
import type { ControlPlane } from "../../src/access/control-plane.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { byControlPlane, type Connection, connectToPlane } from "../../src/controller/connections.ts";
import { checkImport, findPlane, importIDOf } from "../../src/controller/control-plane-ref.ts";
import type { DesiredResource } from "../../src/controller/external.ts";
import {
  type Checked,
  type Input,
  type Owned,
  type Ownership,
  pause,
  type Paused,
  type Reconciler,
  type Rendered,
  type SyncState,
} from "../../src/controller/kind.ts";
import { checkSecretName } from "../../src/controller/secret-names.ts";
import { UNTIL_EDITED } from "../../src/controller/update/converge.ts";
import { conditionsFrom, ready, type Result, stalled } from "../../src/kube/conditions.ts";
import { MANAGED_BY_LABEL, standardLabels } from "../../src/kube/names.ts";
import { type KubeObject, type Manifest, secretText } from "../../src/kube/objects.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import type { Cause } from "../../src/ledger/input.ts";
import { renderSecret } from "../../src/ledger/secret.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import { rolloutResult } from "../../src/workload/deployment.ts";
import { podConsumers } from "../../src/workload/key-pods.ts";
import { childIdentity, secretManifest } from "../../src/workload/render.ts";
import { checkGateway, gatewayChildren, identityOf, podsOf, STOP_SECONDS } from "./gateway.ts";
import { createKey, type Key, keyWithValue, listKeys } from "./keys.ts";
import { checkRetirement } from "./retirement.ts";
import { parseSpec, parseStatus, rotationOf, type Spec } from "./schema.ts";
import { DATA_KEY, keyName, keyStatus } from "./status.ts";

/** With reads cached for 30 s, a key that an admin has deleted is noticed within a minute and a half. */
const AT_REST_MS = 60_000;
const DELETED = stalled(
  "KeyDeletedExternally",
  `Someone deleted the gateway key in Coder. ${UNTIL_EDITED} For a new key, change spec.rotation.trigger.`,
);

interface CheckedKey extends Checked {
  spec: Spec;
  plane: ControlPlane | undefined;
  connection: Connection | undefined;
}

interface KeyOwnership extends Ownership {
  waitsFor(record: LedgerRecord): Result | undefined;
}

const labelsOf = ({ metadata }: KubeObject) => standardLabels("coder-ai-gateway-key", metadata.name);

export function blankSecret(parent: KubeObject, { secretName }: Spec): Manifest {
  return secretManifest(childIdentity(parent, secretName, labelsOf(parent)));
}

export function checkAllowed({ metadata, spec }: ControlPlane): Result | undefined {
  const advice = "Set its spec.aiGateway.allowKeys to true. Until then no key is made or rotated.";
  return spec?.aiGateway?.allowKeys
    ? undefined
    : stalled("NotAllowed", `Control plane ${metadata.name} allows no gateway keys. ${advice}`);
}

/** The annotation stays after an import, and must not hold up a later key. */
const awaitsImport = (parent: KubeObject) =>
  importIDOf(parent) !== undefined && !parseStatus(parent).attempts;

function checkSecret(input: Input, { secretName: name }: Spec, plane: ControlPlane | undefined) {
  const { parent } = input;
  // The Go operator's Secret has all of our labels but this one.
  const { [MANAGED_BY_LABEL]: _ours, ...labels } = labelsOf(parent);
  const field = "the spec.secretName of a new object";
  const wanted = { name, field, reason: "SecretNotOwned", labels, childTypes: "secret" };
  const taken = checkSecretName(input, { ...wanted, imports: importIDOf(parent) !== undefined });
  // A Secret that is handed over goes with the object, so nobody is asked for one that cannot be imported.
  return taken && ((plane && awaitsImport(parent) && checkImport(parent, plane)) || taken);
}

function check(input: Input): CheckedKey | Paused {
  const { spec, fault: invalid } = parseSpec(input.parent);
  if (invalid) return pause(invalid);
  const { plane } = findPlane(input);
  const unfit = checkSecret(input, spec, plane) ?? (spec.gateway && checkGateway(input, spec.gateway, plane));
  if (unfit) return pause(unfit);
  const { connection, fault } = connectToPlane(input);
  return { spec, plane, connection, fault: (plane && checkAllowed(plane)) ?? fault };
}

/** An admin who deletes the key may be stopping a leak, and a new key would go to the same Secret. */
function isKilled(parent: KubeObject, { rotation }: Spec, cause: Cause | "create"): boolean {
  const { generation } = parent.metadata;
  const { killSwitchGeneration, observedGeneration, lastHandledTrigger } = parseStatus(parent);
  // Whoever deletes a leaked key often sets a new trigger before we have noticed the deletion.
  const isAskedFor =
    observedGeneration !== generation && rotation?.trigger && rotation.trigger !== lastHandledTrigger;
  if (cause === "gone" && !killSwitchGeneration) return !isAskedFor;
  return (cause === "gone" || cause === "first") && killSwitchGeneration === generation;
}

function desiredKey(
  { parent, children, stored: { records } }: Input,
  { spec, plane, fault }: CheckedKey,
  place: Connection,
  keys: readonly Key[] = [],
): DesiredResource {
  const { intervalSeconds, trigger } = rotationOf(spec);
  const inSecret = keyWithValue(keys, secretText(findSecret(children, parent, spec.secretName), DATA_KEY));
  // The schedule waits for the last rotation to end, so that keys do not pile up behind a gateway that never restarts.
  const isScheduled = intervalSeconds > 0 && !records.some(({ state }) => state === "replaced");
  const imports = awaitsImport(parent);
  const refused = fault ?? (imports ? checkImport(parent, plane) : undefined);
  return {
    place,
    name: keyName(parent),
    marked: true,
    keepsName: true,
    followsDeployment: true,
    secretRef: { name: spec.secretName, key: DATA_KEY },
    retains: spec.deletionPolicy === "Retain",
    rotation: trigger || undefined,
    rotateAfterMs: isScheduled ? intervalSeconds * 1000 : undefined,
    importID: imports && !refused ? importIDOf(parent) : undefined,
    // The Go operator may have stopped after it had stored a new key in the Secret, and before it had recorded the ID.
    adoptsUnstampedSecret: records.some(
      ({ state, name }) => state === "abandoned" && name === inSecret?.name,
    ),
    forbids: (cause) => refused !== undefined || isKilled(parent, spec, cause),
    create: ({ name }) => createKey(place.coder, name),
  };
}

async function resolve(input: Input, checked: CheckedKey): Promise<KeyOwnership> {
  const { spec, connection } = checked;
  const listed = connection && (await attempt(listKeys(connection.coder)));
  // The ledger reads the same list, and reports a failure.
  const keys = listed instanceof CoderError ? undefined : listed;
  const waitsFor = (record: LedgerRecord) => {
    const isHere = (record.deploymentID ?? connection?.deploymentID) === connection?.deploymentID;
    return checkRetirement(input, spec, record, isHere ? keys : undefined);
  };
  return {
    connectionFor: byControlPlane(input, connection),
    desired: connection && desiredKey(input, checked, connection, keys),
    consumers: spec.gateway && podConsumers(podsOf(input), STOP_SECONDS),
    defers: (record) => waitsFor(record) !== undefined,
    waitsFor,
  };
}

function keySecret({ parent, children }: Input, spec: Spec, owned: Owned): Manifest[] {
  const secret = renderSecret(
    blankSecret(parent, spec),
    findSecret(children, parent, spec.secretName),
    owned,
  );
  const { id, name = "" } = (owned.issued ?? owned.published)?.record ?? {};
  if (!secret || !id) return secret ? [secret] : [];
  return [
    withAnnotations(secret, { "coder.com/ai-gateway-key-id": id, "coder.com/ai-gateway-key-name": name }),
  ];
}

function render({ input, checked, ownership, owned }: SyncState<CheckedKey, KeyOwnership, Key>): Rendered {
  const { parent } = input;
  const { spec, plane } = checked;
  const { gateway } = spec;
  const { outcome, ledger } = owned;
  const status = keyStatus(input, ledger);
  const killed = outcome.state === "forbidden" && isKilled(parent, spec, outcome.cause);
  const forbidden = killed ? DELETED : (checked.fault ?? checkImport(parent, plane));
  const key = outcome.state === "forbidden" ? forbidden : owned.result;
  // The switch is off again once the key works, or once an edit has let the ledger drop the deleted key's record.
  const isOver =
    outcome.state === "current" ||
    (!status.currentKey && status.killSwitchGeneration !== parent.metadata.generation);
  const earlier = isOver ? undefined : status.killSwitchGeneration;
  const { deployment } = podsOf(input);
  const workload = gateway ? gatewayChildren(input, gateway, plane, owned) : [];
  const waits = ledger.records.flatMap((record) => ownership.waitsFor(record) ?? []);
  return {
    children: [...keySecret(input, spec, owned), ...workload],
    status: { ...status, killSwitchGeneration: killed ? parent.metadata.generation : earlier },
    conditions: conditionsFrom({ KeyReady: key }),
    results: [
      key,
      gateway && rolloutResult(identityOf(parent).name, deployment, workload),
      waits[0] ?? ready("Ready", "Coder lists the key that the Secret holds."),
    ],
    requeueAfterMs: [key?.requeueAfterMs ?? AT_REST_MS, ...waits.map((wait) => wait.requeueAfterMs)],
  };
}

export const reconciler: Reconciler<CheckedKey, KeyOwnership, undefined, Key> = { check, resolve, render };
