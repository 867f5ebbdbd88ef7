// What a proxy asks of the ledger, and its updates in Coder.
import { isControlPlaneLeaving } from "../../src/access/binding.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import {
  byClosingControlPlane,
  byControlPlane,
  connectForCleanup,
  connectWith,
  tokensForDeployment,
} from "../../src/controller/connections.ts";
import { checkImport, importIDOf } from "../../src/controller/control-plane-ref.ts";
import type { Finalization, Input, Ownership, SyncState } from "../../src/controller/kind.ts";
import { failureResult } from "../../src/controller/results.ts";
import { reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import { annotation, secretText } from "../../src/kube/objects.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import { IMPORT_ANNOTATION } from "../../src/ledger/annotations.ts";
import { sameName } from "../../src/ledger/evidence.ts";
import { isPlace, type Release } from "../../src/ledger/input.ts";
import { sameDeployment } from "../../src/ledger/replacement.ts";
import { isRolledOut, podAnnotation } from "../../src/workload/deployment.ts";
import { podConsumers } from "../../src/workload/key-pods.ts";
import { callsOtherHost } from "../../src/workload/literal-url.ts";
import type { WorkspaceProxy } from "./api.ts";
import { connectToBootstrap, recordedConnection } from "./bootstrap.ts";
import type { CheckedProxy } from "./checks.ts";
import { PROXY } from "./children.ts";
import { appearanceUpdate, desiredProxy, proxyIDIn, sendUpdate, workspaceProxies } from "./proxies.ts";
import { givenTokenOf, parseSpec, parseStatus, registrationOf } from "./spec.ts";
import { awaitsTakeOver } from "./status.ts";
import { givenToken, isForOtherURL } from "./tokens.ts";

/** On a `bootstrap` credential's Secret, it stands for a control plane's `spec.allowImports`. */
const ALLOW_IMPORTS_ANNOTATION = "coder.com/allow-imports";

export interface ProxyOwnership extends Ownership {
  /** The result to report when nothing is desired, though every check passed. */
  result?: Result;
}

export type ProxyState = SyncState<CheckedProxy, ProxyOwnership, WorkspaceProxy>;

/** Why the proxy that the annotation names may not be imported, if it may not. */
function checkProxyImport({ parent, related }: Input, { source, plane }: CheckedProxy): Result | undefined {
  if (source?.type !== "bootstrap") return checkImport(parent, plane);
  const { name } = source.login.secretRef;
  if (annotation(findSecret(related, parent, name), ALLOW_IMPORTS_ANNOTATION) === "true") return undefined;
  const advice = `If its owner agrees, annotate Secret ${name} with ${ALLOW_IMPORTS_ANNOTATION}=true`;
  return stalled("ImportNotAllowed", `${advice}, or remove the annotation ${IMPORT_ANNOTATION}.`);
}

async function findDesired(
  input: Input,
  checked: CheckedProxy,
): Promise<Pick<ProxyOwnership, "desired" | "result">> {
  const { parent, children, related, context, stored } = input;
  const { source, spec } = checked;
  const { reasons } = workspaceProxies;
  if (!source || source.type === "given") return {};
  const wanted = registrationOf(parent, spec);
  // The Go operator kept no ID, so the proxy that the token in its Secret belongs to is recorded as ours.
  const adoptsUnstampedSecret = source.type === "bootstrap" && awaitsTakeOver(parseStatus(parent));
  const { name } = wanted.secretRef;
  if (adoptsUnstampedSecret && findSecret(related, parent, name) && !findSecret(children, parent, name))
    return {
      result: reconciling(reasons.creating, `Waiting for Secret ${name} to become this object's child.`),
    };
  // The annotation stays after an import, and must not hold up the proxy if the permission is then taken back.
  const refusal = importIDOf(parent) === undefined ? undefined : checkProxyImport(input, checked);
  if (refusal && !stored.records.some(({ id }) => id)) return { result: refusal };

  const connection =
    source.type === "bootstrap"
      ? await attempt(connectToBootstrap(input, source))
      : connectWith(source.operatorToken, context);
  if (connection instanceof CoderError) return { result: failureResult(connection, reasons) };
  const importID = refusal ? undefined : importIDOf(parent);
  return { desired: { ...desiredProxy(wanted, connection), adoptsUnstampedSecret, importID } };
}

/** What becomes of a proxy that we registered, now that the spec gives a token. It may be that very proxy's token. */
function releaseFor(input: Input, { source, spec }: CheckedProxy): Release | undefined {
  if (source?.type !== "given") return undefined;
  const { deployment } = PROXY.pods(input);
  const hasToken =
    podAnnotation(deployment, PROXY.program.checksumAnnotation) === givenToken(input, source).checksum;
  return {
    waits: !(deployment && hasToken && isRolledOut(deployment)),
    retain: spec.deletionPolicy === "Retain",
    givenID: proxyIDIn(source.token),
  };
}

export async function resolve(input: Input, checked: CheckedProxy): Promise<ProxyOwnership> {
  const found = await findDesired(input, checked);
  const current = found.desired?.place;
  const byPlane = byControlPlane(input, current);
  const pods = PROXY.pods(input);
  return {
    ...found,
    release: releaseFor(input, checked),
    // A record's own credential or control plane comes first. Failing that, the spec's will do for the same database.
    connectionFor(record) {
      const own = recordedConnection(input, record)?.connection;
      if (!own) return byPlane(record);
      return !isPlace(own) && current && sameDeployment(record, current) ? current : own;
    },
    consumers: {
      ...podConsumers(pods, 0),
      wouldMisdirect: (secretRef) => callsOtherHost(pods, secretRef, checked.primaryURL),
      withheld: ({ secretRef }) =>
        isForOtherURL(secretRef && pods.secret(secretRef.name), checked.primaryURL),
    },
  };
}

/** Nothing waits for the pods: Coder stops sending users to a proxy once it is deregistered. */
export function deregister(input: Input): Finalization {
  const { parent, related, access, context } = input;
  const byPlane = byClosingControlPlane(input);
  const { spec } = parseSpec(parent);
  const given = spec && givenTokenOf(spec);
  const token = given && secretText(findSecret(related, parent, given.name), given.key);
  return {
    givenID: token && proxyIDIn(token.trim()),
    isLeaving: (record) =>
      recordedConnection(input, record)?.isLeaving ?? isControlPlaneLeaving(access, record),
    connectionFor(record) {
      const own = recordedConnection(input, record)?.connection;
      // Deleting a namespace removes a record's own credential at once, but a control plane's token is held back.
      const [token] = own && !isPlace(own) ? tokensForDeployment(access, record) : [];
      return token ? connectForCleanup(token, context) : (own ?? byPlane(record));
    },
  };
}

/** Gives a proxy that is ours its display name and icon, and says where its registration stands. */
export async function updateRegistration({
  input,
  checked,
  ownership,
  owned,
}: ProxyState): Promise<Result | undefined> {
  const { outcome, result } = owned;
  if (outcome.state !== "current" || !ownership.desired) return result ?? ownership.result;
  const { record } = outcome;
  const { id, remote } = outcome.observed;
  // A changed name is not put back, since Coder answers 500 if the name is taken, and that would pass for an outage.
  if (!sameName(remote.name, record.name)) {
    const advice = `Give it the name ${JSON.stringify(record.name)} again. A change of proxyName would replace it.`;
    return stalled(
      "RenamedExternally",
      `Someone renamed the proxy to ${JSON.stringify(remote.name)} in Coder. ${advice}`,
    );
  }
  const update = appearanceUpdate(remote, registrationOf(input.parent, checked.spec));
  const answer = update && (await attempt(sendUpdate(ownership.desired.place.coder, id, update)));
  return answer instanceof CoderError ? failureResult(answer, workspaceProxies.reasons) : result;
}
